"""The connector's copy of a project's tasks."""

from collections.abc import Callable, Iterable, Set
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from pickwise_client.label_studio.api import Studio
from pickwise_client.label_studio.project import Project
from pickwise_client.label_studio.renaming import rewrite
from pickwise_client.label_studio.standing import Key
from pickwise_client.label_studio.tasks import Task, erased_meta, read_task

_OVERLAP = timedelta(seconds=5)  # a change is dated before it is committed


class Mirror:
    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self.tasks: dict[int, Task] = {}
        self.refusals: dict[str, str] = {}  # why a record could not be renamed, by its path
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
        own = (task for task in self.tasks.values() if task.display and not task.is_outdated)
        for task in sorted(own, key=lambda task: (not task.answers, task.id)):
            if (task.claim, task.fingerprint) in seen and not task.answers:
                doubles.add(task.id)
            seen.add((task.claim, task.fingerprint))
        self._delete_blank(project, doubles)

    def retire(self, project: Project, erased: Iterable[Task]) -> None:
        """The mark keeps a task's labels out of the campaign, even if its id is used again."""
        tasks = list(erased)
        self._delete_blank(project, {task.id for task in tasks if task.display})
        for task in tasks:
            if task.id in self.tasks and (found := self._studio.record(f"tasks/{task.id}")):
                self._studio.record(f"tasks/{task.id}", meta=erased_meta(found))
                self.tasks[task.id] = replace(task, is_erased=True)

    def _delete_blank(self, project: Project, numbers: Set[int]) -> None:
        # Somebody may be drawing on one, or may have answered since it was read.
        for number in numbers and numbers & self._studio.blank(project.id):
            self._studio.delete_task(number)
            del self.tasks[number]

    def drop_undone(
        self, project: Project, item_of: Callable[[Task], str | None], withdrawn: Set[Key]
    ) -> None:
        """A split takes back all the votes on an item, even those that name another class."""
        for task in list(self.tasks.values()) if withdrawn else ():
            kept = tuple(
                one
                for one in task.annotations
                if (one.person, item_of(task)) not in withdrawn
                or not project.history.has_split_since(one.updated_at)
            )
            if kept != task.annotations:
                self.tasks[task.id] = replace(task, annotations=kept, is_outdated=True)

    def rewrite_names(self, project: Project, has_time: Callable[[], bool]) -> int:
        """Gives records the classes' present names, and returns the number of tasks done."""
        done = 0
        for task in list(self.tasks.values()) if project.history.steps else ():
            # A new date would put a person's earlier annotation in the place of their latest.
            latest = {one.person: one for one in task.annotations if one.label is not None}
            paths = [f"annotations/{one.id}" for one in latest.values() if one.is_misnamed]
            paths = [path for path in (*paths, *task.misnamed) if path not in self.refusals]
            if paths and has_time():
                for path in paths:
                    if reason := rewrite(self._studio, path, project.form, project.history):
                        self.refusals[path] = reason
                annotations = tuple(replace(one, is_misnamed=False) for one in task.annotations)
                self.tasks[task.id] = replace(task, annotations=annotations, misnamed=())
                done += self.refusals.keys().isdisjoint(paths)
        return done

    def still_there(self, project: Project, numbers: Set[int]) -> set[int]:
        """Asks again, since a task that is deleted while it is read comes without annotations."""
        if not numbers:
            return set()
        since = min(self.tasks[number].updated_at for number in numbers)
        return {task["id"] for task in self._studio.tasks(project.id, since)} & numbers

    def _read(self, project: Project, since: datetime | None) -> dict[int, Task]:
        self._count, self.read_at = self._studio.census(project.id)
        found = self._studio.tasks(project.id, since, whole=bool(project.history.steps))
        return {task["id"]: read_task(project.form, project.history, task) for task in found}
