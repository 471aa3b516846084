"""Keeps the items that wait in Label Studio from being handed to anyone else."""

from collections.abc import Callable, Collection, Iterable

from pickwise_client.client import Client
from pickwise_client.errors import PickwiseError
from pickwise_client.label_studio.standing import Standing
from pickwise_client.results import Display

# Short, since the items of a connector that was killed before it made their tasks are out for this
# long. Longer than an import may take, so that they are not chosen again while one is under way.
LEASE_SECONDS = 120
_RENEW_SECONDS = LEASE_SECONDS / 3
_MOST_AT_ONCE = 1000


class Leases:
    def __init__(
        self,
        client: Client,
        campaign: str,
        annotator: str,
        clock: Callable[[], float],
        review: bool,
    ) -> None:
        self._client, self._campaign, self._annotator = client, campaign, annotator
        self._clock, self._review = clock, review
        self.held: dict[str, int] = {}  # the display's number, by item
        self._refused: set[str] = set()
        self._renew_at: float | None = None

    def select(self, size: int, within: Collection[str] | None = None) -> Display:
        return self._client.select_display(
            self._campaign,
            size,
            annotator=self._annotator,
            lease_seconds=LEASE_SECONDS,
            within=within,
            review=self._review,
        )

    def hold(self, items: Iterable[str], display: int) -> None:
        self.held |= dict.fromkeys(items, display)

    def renew(self, display: int) -> bool:
        """Returns whether the lease was still live."""
        try:
            self._client.renew_lease(self._campaign, display, LEASE_SECONDS)
        except PickwiseError as error:
            if error.code not in ("FAILED_PRECONDITION", "NOT_FOUND"):
                raise
            return False
        return True

    def keep(self, standing: Standing) -> None:
        """Renews the leases on what waits, and takes new ones where they have run out."""
        is_first = self._renew_at is None
        held = standing.displays if is_first else self.held
        self.held = {item: display for item, display in held.items() if item in standing.missing}
        if self._renew_at is None or self._clock() >= self._renew_at:
            live = set(filter(self.renew, set(self.held.values())))
            self.held = {item: display for item, display in self.held.items() if display in live}
            self._refused.clear()
            self._renew_at = self._clock() + _RENEW_SECONDS
        # At first the leases are only what the tasks say, and an item may have left its lease.
        sure = set() if is_first else self.held.keys() | self._refused
        loose = sorted(standing.displays.keys() - sure)[:_MOST_AT_ONCE]
        if loose:
            taken = self.select(len(loose), loose)
            self.hold(taken.ids, taken.number)
            self._refused |= set(loose) - set(taken.ids)
