"""Which classifiers an analysis fits, and how much memory that takes."""

from pickwise.models.forms import step_columns
from pickwise.models.kernel_ridge import MOST_FITTED, MOST_SUPPORT
from pickwise.pool.epochs import SAMPLE
from pickwise.tasks.advice import LEAST_LABELS
from pickwise.tasks.class_vectors import ClassVectors
from pickwise.tasks.classes.validation import (
    FEW_LABELS,
    LATEST,
    SPOT_CHECK,
    WHOLE,
    fold_count,
    spot_trial_count,
)
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.task import Analysis
from pickwise.threads import cores

_MOST_AT_ONCE = 15  # five folds, each in three forms


def fit_bytes(
    analysis: Analysis, labels: Consensus, vectors: ClassVectors, items: int, dim: int
) -> int:
    count = len(labels) + len(vectors)
    classes = labels.kinds + len(set(vectors.classes) - set(labels.names))
    support, fitted = min(count, MOST_SUPPORT), min(count, MOST_FITTED)
    sample = min(items, SAMPLE)
    shared = 4 * support * (fitted + sample) + 4 * dim * (fitted + sample)
    each = 24 * dim**2 + 2 * count * dim + 12 * classes * (support + sample)
    if count <= MOST_SUPPORT:  # each form of the vectors has an exact solve in float64
        steps = step_columns(dim)  # which only a table has
        shared = 2 * shared + bool(steps) * 4 * (support + 2 * steps) * (fitted + sample)
        return shared + min(cores(), _MOST_AT_ONCE) * (each + 24 * support**2)
    shared += 4 * count * dim + 12 * support**2
    each += 2 * fitted * support + 24 * support**2
    trials = spot_trial_count(len(labels)) if len(labels) > FEW_LABELS else fold_count(len(labels))
    at_once = max(trials, 1 if analysis is Analysis.PREDICTION else 2)
    return shared + min(cores(), at_once) * each


def models_for(analysis: Analysis, labels: Consensus) -> list[str | int]:
    trials: list[str | int] = (
        [*range(fold_count(len(labels)))] if analysis is Analysis.REVIEW else []
    )
    if labels.kinds > 1:
        trials += [SPOT_CHECK, LATEST] if analysis is Analysis.DIAGNOSIS else [SPOT_CHECK]
    return [WHOLE] * (labels.kinds > 1) + trials * (len(labels) >= LEAST_LABELS)
