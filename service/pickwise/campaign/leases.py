"""Who holds which items, and until when."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pickwise.store.events.campaign_pb2 import Displayed, Slot

DEFAULT_SECONDS = 3600.0


@dataclass
class Lease:
    annotator: str
    expires_at: float
    costs: dict[int, float]  # by row, of the items that have no answer yet
    review: bool = False


class Leases:
    def __init__(self, displays: Iterable[Displayed] = ()) -> None:
        self.by_number: dict[int, Lease] = {}
        self._by_row: dict[int, list[int]] = {}
        for display in displays:
            self.grant(display)

    def as_displays(self) -> list[Displayed]:
        return [
            Displayed(
                number=number,
                annotator=lease.annotator,
                expires_at=lease.expires_at,
                slots=[Slot(row=row, cost=cost) for row, cost in lease.costs.items()],
                review=lease.review,
            )
            for number, lease in self.by_number.items()
        ]

    def grant(self, display: Displayed) -> None:
        costs = {slot.row: slot.cost for slot in display.slots}
        lease = Lease(display.annotator, display.expires_at, costs, display.review)
        self.by_number[display.number] = lease
        for row in costs:
            self._by_row.setdefault(row, []).append(display.number)

    def live(self, now: float) -> Iterator[Lease]:
        return (lease for lease in self.by_number.values() if lease.expires_at > now)

    def rows(self, now: float) -> list[int]:
        """A row comes once for each lease on it, but for reviews."""
        return [row for lease in self.live(now) if not lease.review for row in lease.costs]

    def fulfil(self, row: int, annotator: str, is_full: bool) -> None:
        """Takes the row out of the annotator's leases, and if it is full out of all but reviews."""
        for number in list(self._by_row.get(row, ())):
            lease = self.by_number[number]
            if lease.annotator == annotator or (is_full and not lease.review):
                self._take_out(number, row)

    def recall(self, row: int) -> None:
        """Takes the row out of every lease."""
        for number in list(self._by_row.get(row, ())):
            self._take_out(number, row)

    def end(self, number: int) -> int:
        """Returns how many items the lease still held."""
        rows = list(self.by_number[number].costs)
        for row in rows:
            self._take_out(number, row)
        return len(rows)

    def expire(self, now: float) -> int:
        """Returns how many items came back."""
        return sum(
            self.end(n) for n, lease in list(self.by_number.items()) if lease.expires_at <= now
        )

    def _take_out(self, number: int, row: int) -> None:
        self._by_row[row].remove(number)
        if not self._by_row[row]:
            del self._by_row[row]
        del self.by_number[number].costs[row]
        if not self.by_number[number].costs:
            del self.by_number[number]
