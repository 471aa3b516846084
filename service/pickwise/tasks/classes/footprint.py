"""Which classifiers an analysis fits, and how much memory that takes."""

from pickwise.models.ridge import MOST_FITTED, MOST_SUPPORT
from pickwise.pool.epochs import SAMPLE
from pickwise.tasks.advice import LEAST_LABELS
from pickwise.tasks.classes.validation import (
    LATEST,
    SPOT_CHECK,
    WHOLE,
    fold_count,
    spot_trial_count,
)
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.task import Analysis
from pickwise.threads import cores

_MOST_AT_ONCE = 10  # five folds, each in two forms


def fit_bytes(analysis: Analysis, labels: Consensus, items: int, dim: int) -> int:
    count = len(labels)
    support, fitted = min(count, MOST_SUPPORT), min(count, MOST_FITTED)
    sample = min(items, SAMPLE)
    shared = 4 * support * (fitted + sample) + 4 * dim * (fitted + sample)
    each = 24 * dim**2 + 2 * count * dim + 12 * labels.kinds * (support + sample)
    if count <= MOST_SUPPORT:  # two forms of the vectors, each with an exact solve in float64
        return 2 * shared + min(cores(), _MOST_AT_ONCE) * (each + 24 * support**2)
    shared += 4 * count * dim + 12 * support**2
    each += 2 * fitted * support + 24 * support**2
    at_once = max(spot_trial_count(count), 1 if analysis is Analysis.PREDICTION else 2)
    return shared + min(cores(), at_once) * each


def models_for(analysis: Analysis, labels: Consensus) -> list[str | int]:
    trials: list[str | int] = (
        [*range(fold_count(len(labels)))] if analysis is Analysis.REVIEW else []
    )
    if labels.kinds > 1:
        trials += [SPOT_CHECK, LATEST] if analysis is Analysis.DIAGNOSIS else [SPOT_CHECK]
    return [WHOLE] * (labels.kinds > 1) + trials * (len(labels) >= LEAST_LABELS)
