"""The connector's copy of a project's tasks."""

from collections.abc import Set
from datetime import UTC, datetime, timedelta

from pickwise_client.label_studio.api import Studio
from pickwise_client.label_studio.project import Project
from pickwise_client.label_studio.tasks import Task, read_task

_OVERLAP = timedelta(seconds=5)  # a change is dated before it is committed


class Mirror:
    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self.tasks: dict[int, Task] = {}
        self._count = 0
        self.read_at = datetime.now(UTC)  # on Label Studio's clock

    @property
    def is_complete(self) -> bool:
        """A deleted task shows only in the count, until the project is read whole."""
        return len(self.tasks) == self._count

    def read_whole(self, project: Project) -> None:
        self.tasks = self._read(project, None)

    def read_changes(self, project: Project) -> bool:
        """Returns whether there were any."""
        recent = self._read(project, self.read_at - _OVERLAP)
        self.tasks |= recent
        return bool(recent)

    def remove_doubles(self, project: Project) -> None:
        """Label Studio may carry out an import long after the connector gave up on it."""
        seen, doubles = set(), set()
        own = (task for task in self.tasks.values() if task.display)
        for task in sorted(own, key=lambda task: (not task.answers, task.id)):
            if (task.claim, task.fingerprint) in seen and not task.answers:
                doubles.add(task.id)
            seen.add((task.claim, task.fingerprint))
        # Somebody may be drawing on one, or may have answered since it was read.
        for number in doubles and doubles & self._studio.blank(project.id):
            self._studio.delete_task(number)
            del self.tasks[number]

    def still_there(self, project: Project, numbers: Set[int]) -> set[int]:
        """Asks again, since a task that is deleted while it is read comes without annotations."""
        if not numbers:
            return set()
        since = min(self.tasks[number].updated_at for number in numbers)
        return {task["id"] for task in self._studio.tasks(project.id, since)} & numbers

    def _read(self, project: Project, since: datetime | None) -> dict[int, Task]:
        self._count, self.read_at = self._studio.census(project.id)
        found = self._studio.tasks(project.id, since)
        return {task["id"]: read_task(project.form, task) for task in found}
