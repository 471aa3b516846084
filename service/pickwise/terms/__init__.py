"""All that a plugin imports. docs/plugins.md is the guide."""

from pickwise.arrays import (
    Bools,
    Floats,
    Ints,
    blocks,
    groups,
    largest,
    row_blocks,
    softmax,
    squared_distances,
    squared_norms,
)
from pickwise.linalg import cholesky, solve_ridge, whiten
from pickwise.terms.context import Context, Labelled, Need
from pickwise.terms.draw import Draw
from pickwise.terms.items import Items, Regions
from pickwise.terms.policy import Feedback, Learned, Policy, Progress
from pickwise.terms.products import RoundedSearch, RoundedVectors
from pickwise.terms.slots import Candidates, Slots
from pickwise.terms.term import EVERY_TASK, Family, Scale, Scope, Term
from pickwise.threads import parallel, together

__all__ = [
    "EVERY_TASK",
    "Bools",
    "Candidates",
    "Context",
    "Draw",
    "Family",
    "Feedback",
    "Floats",
    "Ints",
    "Items",
    "Labelled",
    "Learned",
    "Need",
    "Policy",
    "Progress",
    "Regions",
    "RoundedSearch",
    "RoundedVectors",
    "Scale",
    "Scope",
    "Slots",
    "Term",
    "blocks",
    "cholesky",
    "groups",
    "largest",
    "parallel",
    "row_blocks",
    "softmax",
    "solve_ridge",
    "squared_distances",
    "squared_norms",
    "together",
    "whiten",
]
