"""A comparison as one HTML page that needs no other file."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from pickwise.arrays import Floats, Ints
from pickwise.evaluation import charts, page, summary
from pickwise.evaluation.estimates import Estimate
from pickwise.evaluation.results import Comparison
from pickwise.evaluation.tasks.task import Breakdown, Score
from pickwise.tasks.classes.scores import FALSE_POSITIVE_RATES
from pickwise.terms.declarations import DIVERSITY

_MOST_CLASSES = 16  # in a matrix or a chart of bars; with more, the worst are listed
_MISTAKES = 10


@dataclass(frozen=True)
class _Confusions:
    name: str
    matrix: list[tuple[str, list[float]]] | None  # each true class's shares
    worst: dict[str, float]
    mistakes: int  # pairs of a true class and a wrong one


def as_html(comparison: Comparison, title: str = "Comparison") -> str:
    names = comparison.ranking.names
    details = [_confusions(comparison, name) for name in names if comparison.has("confusion")]
    worst = max((share for detail in details for share in detail.worst.values()), default=0)
    return page.render(
        "pickwise.evaluation",
        "report.html",
        title=title,
        comparison=comparison,
        summary=summary,
        plots=_plots(comparison) | _weight_plots(comparison),
        breakdowns=_breakdowns(comparison),
        details=details,
        worst_mistake=worst,
    )


def _text(score: Score | Breakdown) -> Callable[[float], str]:
    return charts.percent if score.in_percent else charts.number


def _line(
    name: str, x: Floats | Ints, y: Estimate, bounds: tuple[float, float] = (0, 1)
) -> charts.Line:
    low, high = np.clip([y.mean - y.margin, y.mean + y.margin], *bounds)
    return charts.Line(name, x, y.mean, low, high)


def _plots(comparison: Comparison) -> dict[str, Markup]:
    labels, names, baseline = comparison.labels, comparison.ranking.names, comparison.baseline
    task = comparison.task

    def curves(key: str) -> dict[str, Markup]:
        score = task.scores[key]
        lines = [_line(name, labels, comparison.curve(name, key), score.bounds) for name in names]
        if comparison.fully_supervised:
            level = np.full(len(labels), comparison.full_supervision(key).mean)
            lines.append(charts.Line(summary.FULL, labels, level, dashed=True))
        chart = charts.line_chart(
            lines, "labels", score.words, y_text=_text(score), log_x=score.over_log_labels
        )
        return {score.title: chart}

    plots, main = curves(task.ranked_by), task.scores[task.ranked_by]
    if len(names) > 1:
        most, base = main.bounds[1] - main.bounds[0], comparison.curve(baseline)
        gains = [_line(n, labels, comparison.curve(n) - base, (-most, most)) for n in names]
        plots[f"Against {baseline}, paired by seed"] = charts.line_chart(
            gains, "labels", f"gain in {main.words}", y_text=_text(main)
        )
    for key in task.scores:
        plots |= curves(key) if key != task.ranked_by else {}
    if comparison.has("roc"):
        rocs = [_line(name, FALSE_POSITIVE_RATES, comparison.roc(name)) for name in names]
        plots["ROC after the last display"] = charts.line_chart(
            rocs, "false positive rate", "true positive rate", y_range=(0, 1)
        )
    return plots


def _weight_plots(comparison: Comparison) -> dict[str, Markup]:
    plots = {}
    for name in comparison.ranking.names:
        idle = summary.idle_terms(comparison, name)
        # Diversity goes first, so that adding a term changes no other's colour.
        weights = sorted(comparison.weights(name).items(), key=lambda pair: pair[0] != DIVERSITY)
        lines = [
            _line(term, np.arange(1, len(weight.mean) + 1), weight, (0, np.inf))
            for term, weight in weights
            if weight.mean.any() and term not in idle
        ]
        if lines:
            plots[f"Weights over time: {name}"] = charts.line_chart(lines, "display", "weight")
    return plots


def _breakdowns(comparison: Comparison) -> dict[str, Markup]:
    """Every strategy's bars have the same groups, in the same order and on the same scale."""
    if (kind := comparison.task.breakdown) is None:
        return {}
    found = {name: comparison.breakdown(name) for name in comparison.ranking.names}
    shown = list(found[comparison.baseline])
    title = f"{kind.score.capitalize()} by {kind.group}"
    if len(shown) > _MOST_CLASSES:
        title += f", the lowest {_MOST_CLASSES} of {len(shown):,}"
        shown = sorted(shown, key=lambda group: sum(of[group] for of in found.values()))
    bars = {name: {g: of[g] for g in shown[:_MOST_CLASSES]} for name, of in found.items()}
    full = max(score for scores in bars.values() for score in scores.values())
    return {
        f"{title}: {name}": charts.bar_chart(scores, text=_text(kind), full=full)
        for name, scores in bars.items()
    }


def _confusions(comparison: Comparison, name: str) -> _Confusions:
    classes = comparison.classes
    confusions, tested = comparison.confusions(name), Counter[int]()
    for (true, _), count in confusions.items():
        tested[true] += count
    shares = Counter({cell: count / tested[cell[0]] for cell, count in confusions.items()})
    mistakes = [(cell, share) for cell, share in shares.most_common() if cell[0] != cell[1]]
    return _Confusions(
        name,
        [(classes[t], [shares[t, p] for p in range(len(classes))]) for t in sorted(tested)]
        if len(classes) <= _MOST_CLASSES
        else None,
        {f"{classes[t]} as {classes[p]}": share for (t, p), share in mistakes[:_MISTAKES]},
        len(mistakes),
    )
