"""Class names that are no longer in use, which a platform may go on sending for a while."""

from collections.abc import Mapping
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
        successors: dict[str, str] = {}
        for change in contents.class_changes:
            step = {change.split: NO_CLASS} if change.split else dict(change.names)
            successors = {old: step.get(new, new) for old, new in successors.items()} | step
            for name in (*change.into, *change.names.values()):
                successors.pop(name, None)
        if successors:
            for name in classes_in_use(contents):  # someone has added it again
                successors.pop(name, None)
        return cls(contents, successors)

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
        names = {old: new for old, new in self.successors.items() if new != NO_CLASS}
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
