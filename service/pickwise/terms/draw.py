"""The base class of every draw."""

from collections.abc import Collection

from pickwise.terms.context import Context
from pickwise.terms.slots import Candidates, Slots


class Draw:
    """Turns a shortlist into a display."""

    name: str
    tasks: Collection[str] = ("class",)  # a campaign of any other is refused
    sampled = True  # whether the shortlist is a sample from the membership, or its top
    shortlist = 1000  # its least length
    early_shortlist = 0  # the same up to 256 labels, while each pick matters most
    extra_bytes = 0  # memory to set aside, beyond what the coverage draw would need
    uses_predictions = False
    defers_copies = False  # near ones; a published rule is left as it was published
    gives_variance_removed = False
    # A stream has no draw to spread its picks, and doubt alone never finds a new class. So this
    # share of its most useful items are the farthest from any label.
    stream_exploration = 0.0

    def fill(self, slots: Slots, candidates: Candidates, context: Context) -> None:
        """Takes candidates until none is open."""
        raise NotImplementedError
