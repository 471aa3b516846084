"""All that a plugin imports. docs/plugins.md is the guide."""

from pickwise.arrays import Floats, Ints, groups, squared_distances, squared_norms
from pickwise.terms.context import Context, Labelled
from pickwise.terms.items import Items
from pickwise.terms.term import Family, Need, Scale, Scope, Term

__all__ = [
    "Context",
    "Family",
    "Floats",
    "Ints",
    "Items",
    "Labelled",
    "Need",
    "Scale",
    "Scope",
    "Term",
    "groups",
    "squared_distances",
    "squared_norms",
]
