"""Class names that are no longer in use, which a platform may go on sending for a while."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass

from pickwise.campaign.contents import Contents
from pickwise.models.platform.outputs import NO_CLASS, Output
from pickwise.store.events.campaign_pb2 import Answered


@dataclass(frozen=True)
class FormerNames:
    """Make and use this under the campaign's lock."""

    contents: Contents
    successors: Mapping[str, str]  # the present name of each, or NO_CLASS after a split

    @classmethod
    def of(cls, contents: Contents) -> FormerNames:
        fates: dict[str, str] = {}  # of the classes as they were named before a change
        latest: dict[str, str] = {}  # by the last change that mentions the name
        for change in reversed(contents.class_changes):
            step = {old: fates.get(new, new) for old, new in change.names.items()}
            step = step or {change.split: NO_CLASS}
            for name in (*change.into, *change.names.values()):
                latest.setdefault(name, name)
            for old, new in step.items():
                latest.setdefault(old, new)
            fates |= step
        successors = {old: new for old, new in latest.items() if old != new}
        if successors:
            for name in classes_in_use(contents):  # someone has added it again
                successors.pop(name, None)
        return cls(contents, successors)

    def renamed(self, classes: Iterable[str]) -> dict[str, str]:
        """Those that have another name now, with that name."""
        return {name: new for name in classes if (new := self.successors.get(name))}

    def named(self, classes: Mapping[str, str]) -> Mapping[str, str]:
        """The same values under the classes' present names, less those that were split."""
        kept = (name for name in classes if self.successors.get(name) != NO_CLASS)
        return {self.successors.get(name, name): classes[name] for name in kept}

    def output(self, output: Output) -> Output:
        return output.named([self.successors.get(name, name) for name in output.classes])

    def answered(self, answered: Answered) -> Answered:
        """Under the present names. A label that names a split class is marked as outdated."""
        if not self.successors:
            return answered
        task, texts = self.contents.settings.rules, set(answered.labels) - {""}
        names = self.renamed(self.successors)
        split = self.successors.keys() - names.keys()
        renamed = {text: task.renamed(text, names) for text in texts}
        outdated = {text for text in texts if not split.isdisjoint(task.classes_of(text))}
        current = copy(answered)
        current.labels[:] = [renamed.get(text, text) for text in answered.labels]
        for at, text in enumerate(answered.labels):
            if text in outdated:
                current.outdated.append(answered.rows[at])
        return current


def classes_in_use(contents: Contents) -> set[str]:
    listed, vectors = contents.settings.classes, contents.class_vectors
    return {*listed, *contents.answers.class_counts, *vectors.classes}
