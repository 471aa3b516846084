"""Settles tags and regions class by class: each is a ballot on whether the item has it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from pickwise.arrays import Array, Ints
from pickwise.tasks.blending import Blend, medians, ranges
from pickwise.tasks.tags.counts import Counts
from pickwise.tasks.voting import Ballot


def blend_by_class(
    names: Sequence[str],
    text_of: Callable[[Mapping[str, int]], str],
    annotators: int,
    asked_for: int,
    item: Ints,
    votes: Array,
) -> Blend:
    """A class that is kept has the median count of those who saw it, rounded up."""
    used, label = np.unique(votes["label"], return_inverse=True)
    distinct = Counts.of([names[number] for number in used.tolist()])
    table, items = distinct.table[label], int(item.max()) + 1
    mentioned = csr_array((np.ones(len(item)), (item, np.arange(len(item))))) @ table
    labels: list[dict[str, int]] = [{} for _ in range(items)]
    if not mentioned.nnz:
        unanimous = np.ones(items), np.zeros(items, bool), np.zeros(items), np.ones(annotators)
        return Blend(list(map(text_of, labels)), *unanimous)
    # A question is a class that some vote on an item names. Each vote on the item answers it.
    of_item, about = np.repeat(np.arange(items), np.diff(mentioned.indptr)), mentioned.indices
    mentioned.data = np.arange(1, mentioned.nnz + 1)
    asked = mentioned[item].tocoo()
    question, counts = asked.data - 1, table[asked.row, asked.col]
    answers = votes[asked.row]
    answers["label"] = saw = counts > 0
    settled = Ballot(question, answers, annotators, asked_for).outcome()
    sizes = np.ceil(medians(question[saw], counts[saw])).astype(int)
    kept = saw[settled.winners]
    for row, column, size in np.column_stack([of_item, about, sizes])[kept].tolist():
        labels[row][distinct.classes[column]] = size
    questions = np.bincount(of_item, minlength=items)
    disagreement = np.bincount(of_item, 1 - settled.agreement, items) / np.maximum(questions, 1)
    disputed = np.bincount(of_item, settled.disputed, items) > 0
    gaps, dissent = ranges(question[saw], counts[saw]), np.zeros(items)  # among those who saw it
    apart = gaps / (gaps + 2 * sizes)
    np.maximum.at(dissent, of_item, np.maximum(settled.dissent, apart))
    texts = list(map(text_of, labels))
    return Blend(texts, 1 - disagreement, disputed, dissent, settled.reliability)
