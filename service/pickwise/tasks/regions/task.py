"""The platform keeps the shapes. Which classes are present is learned as tags are."""

from collections.abc import Mapping
from typing import Any

from pickwise import limits
from pickwise.selection.strategy import Prior, Strategy, TermChoice
from pickwise.tasks.strategies import IN_EVERY_AUTO, named_strategies
from pickwise.tasks.tags.counts import counts_text
from pickwise.tasks.tags.task import TagsTask

AUTO = Strategy(
    terms=(
        TermChoice("rarity", Prior(2)),
        TermChoice("region-doubt", Prior(2.5)),
        TermChoice("region-cost", Prior(0.25)),
        *IN_EVERY_AUTO,
    ),
    diversity=Prior(0.1),
)


class RegionsTask(TagsTask):
    name = "regions"
    takes = "the count of each class"
    takes_regions = True
    strategies = named_strategies(AUTO, "tag-doubt")

    def text_of(self, counts: Mapping[str, int]) -> str:
        return counts_text(counts)

    def encode(self, label: Any, item: str) -> str:
        if not isinstance(label, Mapping):
            raise self.wrong_kind(label, item)
        for name, count in label.items():
            whose = f"in this regions campaign, the count of {name[:60]!r} for id {item[:200]!r}"
            limits.REGIONS.check(whose, count)
        return counts_text(label)


REGIONS = RegionsTask()
