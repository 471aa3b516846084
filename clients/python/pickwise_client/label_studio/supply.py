"""Turns chosen items into tasks."""

from collections.abc import Callable, Iterator, Sequence

from pickwise_client.client import Client
from pickwise_client.label_studio.api import Json, Studio
from pickwise_client.label_studio.content import UnshowableError, content_of, sources
from pickwise_client.label_studio.messages import votes
from pickwise_client.label_studio.project import Project
from pickwise_client.label_studio.tasks import ID_FIELD, VOTES_FIELD, write_task
from pickwise_client.results import Display

_HANDOVER_SECONDS = 1  # a task that is ready waits no longer for the uploads after it


class Supply:
    def __init__(
        self,
        client: Client,
        studio: Studio,
        pool: str,
        report: Callable[[str], None],
        clock: Callable[[], float],
    ) -> None:
        self._client, self._studio, self._pool = client, studio, pool
        self._report, self._clock = report, clock
        self.unshowable: set[str] = set()
        self.failures = 0  # in a row

    def batches(
        self, project: Project, display: Display, items: Sequence[str]
    ) -> Iterator[list[Json]]:
        """The items' tasks, as they become ready."""
        ready, due = [], self._clock() + _HANDOVER_SECONDS
        for task in self._tasks(project, display, items):
            ready.append(task)
            if self._clock() >= due:
                yield ready
                ready, due = [], self._clock() + _HANDOVER_SECONDS
        if ready:
            yield ready

    def _tasks(self, project: Project, display: Display, items: Sequence[str]) -> Iterator[Json]:
        form = project.form
        extras = {key: sources(self._client, self._pool, key, items) for key in form.extras}
        if ID_FIELD in extras:
            extras[ID_FIELD] = {item: item for item in items}
        if VOTES_FIELD in extras:
            extras[VOTES_FIELD] = {item: votes(why) for item, why in display.reviews.items()}
        for item, source in sources(self._client, self._pool, form.kind, items).items():
            try:
                data = {form.field: content_of(self._studio, project.id, form.kind, source)}
                for key, kind in form.extras.items():
                    value = extras[key].get(item, "").strip()
                    data[key] = value and content_of(self._studio, project.id, kind, value)
            except UnshowableError as error:
                self._report(f"Left out {item!r}: {error}")
                self.unshowable.add(item)
                self.failures += 1
            else:
                self.failures = 0
                yield write_task(form, item, source, data, display.number)
