"""What the class names in a project's records mean after the campaign's classes have changed.

The labelling config notes when it took on each change, on Label Studio's clock. Whatever was saved
up to then has the names from before. Rewriting a record dates it anew, so no change reaches it
twice, even if two names are swapped and the connector is killed half way.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from pickwise_client.label_studio.api import Json
from pickwise_client.label_studio.digests import digest
from pickwise_client.v1.campaigns_pb2 import Campaign, ClassChange

SPLIT = ""  # takes the place of a name whose class has been split
NEVER = datetime.fromtimestamp(0, UTC)  # the date of a change that is older than the project
NOTE = "Pickwise needs this list of when the classes changed:"
_ENTRY = re.compile(r"\b([0-9a-f]{12})@(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{6})?\+00:00)")


def keyed_changes(campaign: Campaign) -> dict[str, ClassChange]:
    """A clone has the same keys, and a campaign that is made again under its name has others."""
    return {
        digest(f"{number} {change.time.ToNanoseconds()} {sorted(_names(change).items())}"): change
        for number, change in enumerate(campaign.class_changes)
    }


def dates_in(config: str) -> dict[str, datetime]:
    return {key: datetime.fromisoformat(date) for key, date in _ENTRY.findall(config)}


def note_of(dates: Mapping[str, datetime]) -> str:
    entries = (f"{key}@{date.astimezone(UTC).isoformat()}" for key, date in dates.items())
    return " ".join([NOTE, *entries])


def saved_at(record: Json) -> datetime:
    return datetime.fromisoformat(record["updated_at"])


def _names(change: ClassChange) -> dict[str, str]:
    return {change.split: SPLIT} if change.split else dict(change.names)


@dataclass(frozen=True)
class ClassHistory:
    steps: Sequence[tuple[datetime, Mapping[str, str]]]
    # For the names that are out of use, which a screen that was left open goes on giving.
    successors: Mapping[str, str]

    @classmethod
    def of(cls, campaign: Campaign, dates: Mapping[str, datetime]) -> Self:
        changes, successors = keyed_changes(campaign), dict[str, str]()
        for change in changes.values():
            names, given = _names(change), {*change.into, *change.names.values()}
            successors = {old: names.get(new, new) for old, new in successors.items()} | names
            successors = {old: new for old, new in successors.items() if old not in given}
        in_use = {*campaign.settings.classes, *campaign.class_counts}
        return cls(
            [(dates.get(key, NEVER), _names(change)) for key, change in changes.items()],
            {old: new for old, new in successors.items() if old not in in_use},
        )

    def present(self, name: str, saved: datetime) -> str:
        for date, names in self.steps:
            if saved <= date:
                name = names.get(name, name)
        return self.successors.get(name, name)

    def has_split_since(self, saved: datetime) -> bool:
        return any(saved <= date and SPLIT in names.values() for date, names in self.steps)

    def results(self, record: Json, controls: Mapping[str, str]) -> list[Json] | None:
        """Of an annotation, a draft or a prediction. None if they name a class that was split."""
        results = list(record["result"] or ())
        for at, result in enumerate(results if self.steps else ()):
            key = controls.get(result.get("from_name"), "").lower()
            said = (result.get("value") or {}).get(key)
            if not said or not isinstance(said, list):
                continue
            renamed = [self._choice(choice, saved_at(record)) for choice in said]
            if None in renamed:
                return None
            merged = [one for place, one in enumerate(renamed) if one not in renamed[:place]]
            results[at] = result | {"value": result["value"] | {key: merged}}
        return results

    def _choice(self, choice: Any, saved: datetime) -> Any:
        """A nested choice comes as its path, which ends in its own name."""
        if isinstance(choice, list) and choice:
            last = self._choice(choice[-1], saved)
            return last and [*(self._choice(name, saved) or name for name in choice[:-1]), last]
        if not choice or not isinstance(choice, str):
            return choice or ""
        return self.present(choice, saved) or None
