"""The campaign's answers that came from the project, and the calls that bring them up to date."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import TypeAlias

from pickwise_client.arguments import NoLabel
from pickwise_client.client import Client

Answers: TypeAlias = Mapping[tuple[str, str], str | NoLabel]  # by annotator and item
_BATCH = 5000


class Votes:
    """Sends differences, so a pass that is cut short or repeated does no harm."""

    def __init__(self, client: Client, campaign: str, prefix: str) -> None:
        self._client, self._campaign, self._prefix = client, campaign, prefix
        self.stored: dict[tuple[str, str], str | NoLabel] = {}

    def reload(self) -> None:
        self.stored = {
            (vote.annotator, item.id): vote.answer.label.class_name
            or NoLabel(vote.answer.WhichOneof("outcome"))
            for item in self._client.labelled_items(self._campaign)
            for vote in item.votes
            if vote.annotator.partition("/")[0] == self._prefix
        }

    def settle(self, wanted: Answers, spared: Collection[str] = ()) -> bool:
        """Withdraws other answers, except on `spared` items. Returns whether anything changed."""
        changes = {key: said for key, said in wanted.items() if self.stored.get(key) != said}
        for annotator, item in self.stored.keys() - wanted.keys():
            if item not in spared:
                changes[annotator, item] = NoLabel.WITHDRAW
        by_annotator = defaultdict(list)
        for (annotator, item), said in changes.items():
            by_annotator[annotator].append((item, said))
        for annotator, theirs in by_annotator.items():
            for start in range(0, len(theirs), _BATCH):
                self._submit(annotator, dict(theirs[start : start + _BATCH]))
        return bool(changes)

    def _submit(self, annotator: str, answers: dict[str, str | NoLabel]) -> None:
        self._client.submit_labels(self._campaign, answers, annotator=annotator)
        for item, said in answers.items():
            if said is NoLabel.WITHDRAW:
                del self.stored[annotator, item]
            else:
                self.stored[annotator, item] = said
