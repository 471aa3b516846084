"""The fault harness: kill -9 of real servers and a real Redis, in the middle of labelling.

The work comes in waves. In each, all annotators set off at once, and after a seeded number of
replies a seeded victim is killed at the store's next write: the moment at which a change has been
made but not yet acknowledged. The servers compact their logs often, and a lead erases items.
"""

import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

from pickwise.campaign.campaign import campaign_log
from pickwise.engine.catalog import Catalog
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from pickwise_client import Client, PickwiseError
from support import archiving
from support.annotators import (
    POOL,
    Annotator,
    Calls,
    Uploader,
    class_of,
    look_at,
    outlast_brief_leases,
)
from support.history import History, Told
from support.leading import Lead
from support.processes import DURABLE, Redis, Server, wait_until
from support.traces import PLAIN


class Storm(ExitStack):
    """With `replicas` it runs on Redis, and without on SQLite. The lead works in `lead_waves`."""

    def __init__(self, folder, replicas=0, annotators=32, seed=0, lead_waves=0):
        super().__init__()
        self.history = History({"single": Told(1), "double": Told(2)})
        self.tally = Counter()
        self._folder, self._rng = folder, random.Random(seed)
        self.redis = Redis(folder / "redis", *DURABLE, *PLAIN) if replicas else None
        flags = ("--redis-url", self.redis.url) if replicas else ()
        self.servers = [Server(folder, *flags) for _ in range(replicas or 1)]
        self._archive = folder.with_name(f"{folder.name}-trimmed")
        for server in self.servers:
            server.command[:1] = [sys.executable, archiving.__file__, str(self._archive)]
        self._processes = [self.redis, *self.servers] if replicas else self.servers
        self._calls = Calls([Client(server.address, retry_seconds=0) for server in self.servers])
        self._uploader = Uploader(self._calls, self.history, seed)
        self._lead = Lead(self._calls, list(self.history.told), lead_waves, seed)
        campaigns = list(self.history.told.items())
        self._annotators = [
            Annotator(self._calls, *campaigns[number % 2], f"annotator-{number}", seed)
            for number in range(annotators)
        ]

    def begin(self, items):
        for resource in (*self._processes, *self._calls.clients):
            self.enter_context(resource)
        client = self._calls.clients[0]
        client.create_pool(POOL, dim=8)
        self._lead.begin()  # its items take the first rows
        self._uploader.work(items)
        for name, told in self.history.told.items():
            client.create_campaign(name, POOL, labels_per_item=told.labels_per_item)
        # With a head from the start, every picked item's first label earns one reward.
        for annotator in self._annotators[:4]:
            annotator.answer({str(item): class_of(item) for item in range(8)})

    def draw_victims(self, kills):
        """For each wave. Now and then a server and Redis die together."""
        while kills:
            server = self._rng.choice(self.servers)
            choices = [[server], [self.redis], [server, self.redis]] if self.redis else [[server]]
            victims = self._rng.choices(choices, [3, 6, 1][: len(choices)])[0][:kills]
            kills -= len(victims)
            yield victims

    def wave(self, victims):
        workers = [self._uploader, self._lead, *self._annotators]
        while self._calls.answered.acquire(blocking=False):
            pass
        with ThreadPoolExecutor(len(workers)) as threads:
            working = [threads.submit(worker.work) for worker in workers]
            for _ in range(self._rng.randrange(len(workers))):
                self._calls.answered.acquire(timeout=60)
            written = self._last_write()
            while self._last_write() == written and not all(work.done() for work in working):
                time.sleep(0.0002)
            self._kill(victims)
            self.tally.update(f"kills of {type(victim).__name__}" for victim in victims)
            self.restart(victims)
        for work in working:
            work.result()

    def finish(self):
        """Looks at each replica, kills everything and looks again."""
        outlast_brief_leases()
        self.history.ended = time.time()
        self._look()
        self._kill(self._processes)
        self.restart(self._processes)
        self._look()
        self._read_the_logs()
        self.history.erasure_faults += self._lead.traces(self._folder)
        for told in self.history.told.values():
            self.tally.update(displays=len(told.leases), labels=len(told.votes))
        self.tally.update(items=len(self.history.items), repeated=len(self._calls.last_sent))
        return self.history

    def _last_write(self):
        pattern = "redis/appendonlydir/*.incr.aof" if self.redis else "data/state.sqlite-wal"
        with suppress(FileNotFoundError):  # Redis may be rewriting its file
            return [
                (s.st_mtime_ns, s.st_size) for s in (p.stat() for p in self._folder.glob(pattern))
            ]

    def _kill(self, victims):
        for victim in victims:
            assert victim.process.poll() is None, victim.output
            victim.process.kill()
        for victim in victims:
            victim.process.wait()

    def restart(self, victims):
        for process in self._processes:  # Redis first
            if process in victims:
                process.start()
        for client in self._calls.clients:
            wait_until(lambda client=client: _answers(client))

    def _look(self):
        history = self.history
        for client in self._calls.clients:
            history.views.append({name: look_at(client, name) for name in history.told})
            history.erasure_faults += self._lead.faults(client)
            ids = [str(number) for number in range(client.get_pool(POOL).size)]
            vectors = client.get_items(POOL, ids, with_vectors=True).vectors
            history.items_found.append(dict(zip(ids, map(bytes, vectors), strict=True)))

    def _read_the_logs(self):
        data = self.servers[0].data_dir
        store = RedisStore(self.redis.url) if self.redis else SqliteStore(data, exclusive=False)
        with closing(store):
            catalog = Catalog(store)
            catalog.journal.refresh()
            for name in self.history.told:
                entry = catalog.campaigns[name]
                self.history.published[name] = store.weights(name)
                events = archiving.every_event(store, campaign_log(entry.uid), self._archive)
                self.tally["trims"] += len(list(self._archive.glob(f"*{entry.uid}*")))
                firsts = {s.row: s for e in events for s in e.displayed.slots if not s.repeat}
                self.history.unpicked[name] = {
                    str(row - self._lead.item_count)
                    for row, slot in firsts.items()
                    if name == "double" and not slot.signs
                }
                for event in events:
                    if "labels" in event.weighting.memory:
                        self.history.rewards[name] = int(event.weighting.memory["labels"].values[0])
                    if event.time < self._calls.last_sent.get(event.request.id, 0):
                        self.tally["repeated after the write"] += 1


def _answers(client):
    try:
        return client.get_pool(POOL)
    except PickwiseError as error:
        if error.code != "UNAVAILABLE":
            raise
        return None
