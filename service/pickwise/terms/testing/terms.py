"""The contract of a term, and a way to test a term on data of its author's own."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pickwise.arrays import Array, Floats, Ints
from pickwise.errors import ServiceError
from pickwise.pool.geometry import EMBEDDING
from pickwise.terms.context import Context
from pickwise.terms.declarations import declared_term
from pickwise.terms.guard import Guard
from pickwise.terms.items import Items
from pickwise.terms.scoring import TERM_SECONDS, Scorer
from pickwise.terms.term import PluginError, Scope, Term, why_abstain
from pickwise.terms.testing.cases import Case, cases, context_of, temporary_pool
from pickwise.terms.testing.tasks import RegionsByRow
from pickwise.terms.testing.verdict import declaring, judge


def scores_of(
    term: Term,
    vectors: ArrayLike,
    labels: Mapping[int, Any] | None = None,
    *,
    task: str = "class",
    regions: RegionsByRow | None = None,
    platform_scores: Mapping[int, float] | None = None,
    geometry: str = EMBEDDING,
    attributes: Mapping[str, ArrayLike] | None = None,
) -> Floats | None:
    """The term's raw score for each vector, or None if it abstains. The mappings are by row."""
    matrix = np.asarray(vectors, "f4")
    with temporary_pool(matrix, geometry, attributes or {}) as view:
        context = context_of(
            view, labels or {}, task=task, regions=regions, scores=platform_scores or {}
        )
        if why_abstain(term, context):
            return None
        return np.asarray(term.score(context.read(np.arange(len(matrix))), context))


def _asked(term: Term, case: Case, context: Context) -> tuple[Items, Context]:
    """The items and the context as the engine gives them to a term of this scope."""
    if term.scope is Scope.CELL:
        return context.cells, context

    def declared(name: str, rows: Ints) -> Array:
        if name not in term.attributes():
            raise LookupError(f"attribute {name!r} is not among those that `attributes` returns")
        return case.view.attributes.take(name, rows)

    items = context.items(case.view.read(np.flatnonzero(case.view.alive)), declared)
    return items, context.for_shards() if term.scope is Scope.POOL else context


def _differ(ours: Floats, theirs: Floats) -> bool:
    """By more than rounding, which can move a few items far in a score that is a rank."""
    finite = ours[np.isfinite(ours)]
    tolerance = 1e-3 * np.ptp(finite) if len(finite) else 0
    return bool(np.mean(~np.isclose(ours, theirs, rtol=1e-5, atol=tolerance)) > 0.1)


def _breaches(term: Term, case: Case, seconds: float) -> Iterator[str]:
    if why_abstain(term, case.context()):
        return
    scorer = Scorer(Guard(term, seconds), False)

    def score(context: Context, part: slice = slice(None)) -> Floats:
        items, context = _asked(term, case, context)
        bounded = scorer.with_ceiling(context)
        return bounded.raw(items[part], context)

    scores, third = score(case.context()), slice(None, None, 3)
    if not np.array_equal(scores, score(case.context())):
        yield "its scores differ from one call to the next: draw from context.generator()"
    elif not case.has_ties and _differ(scores[third], score(case.context(), third)):
        yield "an item's score depends on which other items are scored with it"
    if term.static:
        other = context_of(case.view, {0: "b"}, seed=1)
        if term.needs or _differ(scores, score(other)):
            yield "it is declared static, but depends on the labels, the predictions or the seed"
    if scorer.pairs:
        items, _ = _asked(term, case, case.context())
        if any(scorer.beside(items, pick).max() > 1e-3 for pick in range(len(items))[:7]):
            yield "`beside` returned a usability above 1"
    if term.scope is not Scope.CELL:
        context, outside = (
            case.context(),
            case.view.place(case.view.directory.locate(np.array([0])).read()),
        )
        try:
            scorer.raw(context.items(outside), context)
        except (PluginError, ServiceError) as error:
            yield f"it fails on a vector outside the pool, whose row is -1: {error.args[-1]}"


def check_term(
    term: Term | type[Term], *, texts: Collection[str] = (), seconds: float = TERM_SECONDS
) -> None:
    """Raises ContractError unless the term behaves on easy and hard pools, at every stage.

    The attributes that it declares are filled with numbers, or with texts if named in `texts`.
    """
    with declaring(term):
        declared_term(term if isinstance(term, type) else type(term))
        made = term() if isinstance(term, type) else term
    numbers = [name for name in made.attributes() if name not in texts]
    trials = (
        (case.name, _breaches(made, case, seconds)) for case in cases(made.tasks, numbers, texts)
    )
    judge(f"term {made.name!r}", trials)
