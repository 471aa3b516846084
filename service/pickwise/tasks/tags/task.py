"""Joins the modules beside this one into the task."""

import json
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pickwise.arrays import Array, Ints
from pickwise.models.platform.outputs import Output, Submission
from pickwise.selection.strategy import Prior, Strategy, TermChoice
from pickwise.store.events.campaign_pb2 import Slot
from pickwise.tasks.blending import settle_by_blending
from pickwise.tasks.class_vectors import ClassVectors
from pickwise.tasks.consensus import Consensus, Settled
from pickwise.tasks.footprint import ridge_bytes
from pickwise.tasks.intervals import f1_scores
from pickwise.tasks.results import Diagnosis, Suspect
from pickwise.tasks.strategies import IN_EVERY_AUTO, named_strategies
from pickwise.tasks.tags import diagnosis, platform, review, selecting
from pickwise.tasks.tags.counts import counts_in, tags_text
from pickwise.tasks.tags.guiding import guide_rows
from pickwise.tasks.tags.model import TAGGER, TagModel
from pickwise.tasks.tags.scores import SCORES, pooled_f1
from pickwise.tasks.tags.voting import blend_by_class
from pickwise.tasks.tags.yardstick import YARDSTICK
from pickwise.tasks.task import Analysis, Expectation, Task
from pickwise.tasks.training import Training

AUTO = Strategy(
    terms=(TermChoice("tag-doubt", Prior(0.25)), TermChoice("rarity", Prior(0.25)), *IN_EVERY_AUTO),
    diversity=Prior(0.1),
)


class TagsTask(Task):
    name = "tags"
    takes = "a list of classes"
    strategies = named_strategies(AUTO, "tag-doubt")
    scores = SCORES
    yardstick = YARDSTICK

    context = staticmethod(selecting.context)
    guides = staticmethod(guide_rows)
    holdout_score = staticmethod(selecting.holdout_f1)
    model = staticmethod(TagModel.of)
    test_scores = staticmethod(f1_scores)

    def text_of(self, counts: Mapping[str, int]) -> str:
        return tags_text(counts)

    def encode(self, label: Any, item: str) -> str:
        if not isinstance(label, list | tuple | set | frozenset):
            raise self.wrong_kind(label, item)
        return tags_text(label)

    def decode(self, text: str) -> Any:
        return json.loads(text)

    def classes_of(self, text: str) -> Collection[str]:
        return counts_in(text)

    def renamed(self, text: str, names: Mapping[str, str]) -> str:
        counts = Counter[str]()
        for name, count in counts_in(text).items():
            counts[names.get(name, name)] += count
        return self.text_of(counts)

    def merged_chance(self, chances: Sequence[float]) -> float:
        return 1 - math.prod(1 - chance for chance in chances)

    def settle(
        self, item: Ints, votes: Array, names: Sequence[str], annotators: int, asked_for: int
    ) -> Settled:
        blend = partial(blend_by_class, names, self.text_of, annotators, asked_for)
        return settle_by_blending(item, votes, votes["label"] == len(names), annotators, blend)

    def expectation(self, label: str | None, shown: Slot) -> Expectation | None:
        """The belief in a label is the chance of all its classes and of no other."""
        if not (chances := dict(sorted(shown.probabilities.items()))):
            return None
        likeliest = {name: 1 for name, chance in chances.items() if chance > 0.5}

        def chance_of(names: Collection[str]) -> float:
            return math.prod(p if name in names else 1 - p for name, p in chances.items())

        belief = None
        if label is not None:  # a class that was not recorded was less likely than any that was
            unlisted = len(counts_in(label).keys() - chances.keys())
            belief = chance_of(counts_in(label)) * min(*chances.values(), 0.1) ** unlisted
        return Expectation(self.text_of(likeliest), chance_of(likeliest), belief)

    def revised_belief(self, was: Expectation, old: str | None, new: str | None) -> float:
        if new is not None and counts_in(new).keys() == counts_in(was.predicted).keys():
            return was.confidence
        return min(was.confidence, 1 - was.confidence) / 2

    def recent_scores(self, given: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
        return {"f1_ratio": pooled_f1([*map(counts_in, given)], [*map(counts_in, predicted)])}

    def read_output(self, sent: Submission) -> Output:
        pairs = zip(sent.labels, sent.ids, strict=False)
        # Of regions too, only which classes are present is predicted.
        labels = [
            counts_in(tags_text(label) if isinstance(label, list) else self.encode(label, item))
            for label, item in pairs
        ]
        return platform.read_output(replace(sent.without_deviations(self.name), labels=labels))

    def unseen_chance(self, labels: Consensus, declared: Sequence[str]) -> float:
        return diagnosis.unseen_class_chance(labels, self.class_counts(labels), declared)

    def diagnose(
        self, labels: Consensus, declared: Sequence[str], training: Training | None, end: str | None
    ) -> Diagnosis:
        return diagnosis.diagnose(labels, self.class_counts(labels), declared, training, end)

    def suspects(self, training: Training, count: int) -> list[Suspect]:
        return review.find_suspects(self.text_of, training, count)

    def models_for(self, analysis: Analysis, labels: Consensus) -> list[str | int]:
        return [TAGGER] if any(map(counts_in, labels.names)) else []

    def fit_bytes(
        self, analysis: Analysis, labels: Consensus, vectors: ClassVectors, items: int, dim: int
    ) -> int:
        classes = {*self.classes_among(labels.names), *vectors.classes}
        return ridge_bytes(len(labels), len(classes), items, dim)


TAGS = TagsTask()
