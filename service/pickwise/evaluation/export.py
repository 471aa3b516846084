"""A comparison as JSON. docs/simulation.md describes the fields."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from pickwise.evaluation import summary
from pickwise.evaluation.estimates import Estimate
from pickwise.evaluation.results import Comparison, Run
from pickwise.selection.strategy import Strategy
from pickwise.tasks.classes.scores import FALSE_POSITIVE_RATES

FORMAT_VERSION = 1


def as_json(comparison: Comparison, ids: Sequence[str] | None = None) -> str:
    """Picks are written as their `ids`, or else as row numbers."""
    supervised = comparison.scores if comparison.fully_supervised else ()
    ranking = comparison.ranking
    document = {
        "version": FORMAT_VERSION,
        "plan": asdict(comparison.plan),
        "ranked_by": comparison.task.ranked_by,
        "classes": comparison.classes,
        "pool_size": comparison.pool_size,
        "test_size": comparison.test_size,
        "labels": comparison.labels.tolist(),
        "baseline": comparison.baseline,
        "ranking": ranking.names,
        "winner": ranking.winner,
        "verdict": summary.verdict(comparison),
        "pairs": [vars(pair) | {"clear": pair.is_clear} for pair in ranking.pairs],
        "warnings": summary.warnings(comparison),
        "full_supervision": {score: comparison.full_supervision(score) for score in supervised},
        "strategies": {name: _strategy(comparison, name, ids) for name in ranking.names},
    }
    if comparison.has("roc"):
        document["false_positive_rates"] = FALSE_POSITIVE_RATES.round(6).tolist()
    return json.dumps(document, default=_plain, allow_nan=False)


def _plain(estimate: Estimate | np.generic) -> Any:
    if isinstance(estimate, np.generic):  # an option may be a NumPy number
        return estimate.item()
    parts = {"mean": estimate.mean, "error": estimate.error, "margin": estimate.margin}
    return {name: None if np.isnan(part).any() else part.tolist() for name, part in parts.items()}


def _strategy(comparison: Comparison, name: str, ids: Sequence[str] | None) -> dict[str, Any]:
    definition, others = comparison.strategies[name], [n for n in comparison.runs if n != name]
    details: dict[str, Callable[[str], object]] = {
        "roc": comparison.roc,
        "confusion": partial(_confusion, comparison),
        "breakdown": comparison.breakdown,
    }
    return {
        "definition": asdict(definition) if isinstance(definition, Strategy) else None,
        "scores": summary.headline(comparison, name),
        "gain": summary.gain(comparison, name),
        "labels_to_match": {other: comparison.labels_to_match(name, other) for other in others},
        "curves": {score: comparison.curve(name, score) for score in comparison.scores},
        "weights": comparison.weights(name),
        **{detail: of(name) for detail, of in details.items() if comparison.has(detail)},
        "runs": [_run(run, ids) for run in comparison.runs[name]],
    }


def _confusion(comparison: Comparison, name: str) -> dict[str, dict[str, int]]:
    confusion: dict[str, dict[str, int]] = {}
    for (true, predicted), count in sorted(comparison.confusions(name).items()):
        confusion.setdefault(comparison.classes[true], {})[comparison.classes[predicted]] = count
    return confusion


def _run(run: Run, ids: Sequence[str] | None) -> dict[str, Any]:
    fields = "seed", "fold", "curves", "weights", "factors", "abstained", "failed"
    names = int if ids is None else ids.__getitem__
    start, *picks = (list(map(names, rows)) for rows in (run.start, *run.picks))
    return {field: getattr(run, field) for field in fields} | {"start": start, "picks": picks}
