"""Which item each task shows."""

from collections.abc import Collection, Iterable, Iterator, Set
from itertools import islice
from urllib.parse import unquote

from pickwise_client.client import Client
from pickwise_client.label_studio.api import Studio
from pickwise_client.label_studio.content import sources
from pickwise_client.label_studio.form import Form
from pickwise_client.label_studio.tasks import ID_FIELD, Task, fingerprint
from pickwise_client.label_studio.uploads import match_uploads, upload_in, uploaded_name

type _Key = tuple[str, str]  # what is compared, and its value
type _Identity = tuple[str | None, str | None, str]
_BATCH = 2000


def _identity(task: Task) -> _Identity:
    return task.claim, task.fingerprint, task.content


class Matcher:
    """Goes by a task's item id if it has one that fits, and otherwise by what it shows."""

    def __init__(self, client: Client, studio: Studio, pool: str, form: Form) -> None:
        self._client, self._studio, self._pool, self._form = client, studio, pool, form
        self._causes: dict[str, str] = {}  # why an upload has no item, by its path
        self._items: dict[_Identity, str | None] = {}
        self._pool_size = 0

    def item_of(self, task: Task) -> str | None:
        return None if task.is_erased else self._items.get(_identity(task))

    def cause(self, task: Task) -> str:
        """Why the task has no item."""
        if task.is_erased:
            return "the item has been erased (delete the task to erase Label Studio's copy too)"
        if task.fingerprint:
            return "the item has left the pool or has changed"
        if (upload := upload_in(task.content)) and upload[0] in self._causes:
            return self._causes[upload[0]]
        shown = "text" if self._form.kind == "text" else "image's address"
        if task.claim:
            return f"no item of the pool has the task's {ID_FIELD} or its {shown}"
        return f"no item of the pool has the {shown} (a {ID_FIELD} in a task's data names its item)"

    def notice_new_items(self) -> None:
        """Tasks without an item get another try once the pool has changed."""
        size = self._client.get_pool(self._pool).size
        if size != self._pool_size:
            self._items = {task: item for task, item in self._items.items() if item is not None}
        self._pool_size = size

    def absent(self, items: Set[str]) -> set[str]:
        """Those that the pool has forgotten. It still knows a removed item that has answers."""
        return set(items) - dict(self._sources(sorted(items))).keys()

    def erased(self, tasks: Collection[Task], trusts_claims: bool) -> list[Task]:
        """The tasks whose items are absent, which are forgotten here too."""
        claims = {task.id: task.claim if trusts_claims and task.display else None for task in tasks}
        items = {
            task.id: (task, item)
            for task in tasks
            if not task.is_erased and (item := self._items.get(_identity(task), claims[task.id]))
        }
        absent = self.absent({item for _, item in items.values()})
        self._items = {task: item for task, item in self._items.items() if item not in absent}
        return [task for task, item in items.values() if item in absent]

    def match(self, tasks: Collection[Task], answered: Collection[str]) -> None:
        """`answered` are the items that were matched before, which the pool may since have lost."""
        new = [task for task in tasks if not task.is_erased and _identity(task) not in self._items]
        claims = sorted({task.claim for task in new if task.claim})
        known = sources(self._client, self._pool, self._form.kind, claims)
        found: dict[_Identity, str | None] = {
            _identity(task): task.claim
            for task in new
            if task.claim in known
            and task.fingerprint in (None, fingerprint(self._form, known[task.claim]))
        }
        if others := [task for task in new if _identity(task) not in found]:
            found |= self._by_content(others, set(answered) - {task.claim for task in tasks})
        if self._form.kind == "image":
            found |= self._by_bytes([task for task in others if found[_identity(task)] is None])
        self._items |= found

    def _by_bytes(self, tasks: list[Task]) -> dict[_Identity, str | None]:
        uploads = {_identity(task): found for task in tasks if (found := upload_in(task.content))}
        if not uploads:
            return {}
        items = self._sources(self._client.item_ids(self._pool))
        matched, causes = match_uploads(self._studio, uploads.values(), items)
        self._causes |= causes
        return {task: matched.get(upload[0]) for task, upload in uploads.items()}

    def _by_content(self, tasks: list[Task], earlier: set[str]) -> dict[_Identity, str | None]:
        wanted = {key for task in tasks for key in self._task_keys(task)}
        index = self._index(self._client.item_ids(self._pool), wanted)
        index |= self._index(sorted(earlier), wanted)
        return {
            _identity(task): next((index[k] for k in self._task_keys(task) if k in index), None)
            for task in tasks
        }

    def _index(self, ids: Iterable[str], wanted: set[_Key]) -> dict[_Key, str | None]:
        """Of items with the same content the first will do, but a shared name settles nothing."""
        index: dict[_Key, str | None] = {}
        for item, source in self._sources(ids):
            for key in wanted.intersection(self._item_keys(item, source)):
                if index.setdefault(key, item) != item and key[0] == "name":
                    index[key] = None
        return index

    def _sources(self, ids: Iterable[str]) -> Iterator[tuple[str, str]]:
        remaining = iter(ids)
        while batch := list(islice(remaining, _BATCH)):
            yield from sources(self._client, self._pool, self._form.kind, batch).items()

    def _item_keys(self, item: str, source: str) -> Iterator[_Key]:
        if source:
            yield "content", source.strip()
        if self._form.kind == "image":
            yield "id", item
            yield "name", uploaded_name(source)

    def _task_keys(self, task: Task) -> Iterator[_Key]:
        """The surest first."""
        yield "content", task.content.strip()
        if self._form.kind != "image" or task.fingerprint:
            return
        path = unquote(task.content).replace("local-files/?d=", "").partition("?")[0]
        if uploaded := upload_in(task.content):
            yield "name", uploaded[1]
        elif not path.startswith("data:"):
            parts = path.split("/")
            for start in range(len(parts)):
                if start < len(parts) - 1 or "." in parts[-1]:  # a bare number is no file's name
                    yield "id", "/".join(parts[start:])
