"""How well each tag is learned, and when to stop."""

from collections.abc import Mapping, Sequence

import numpy as np

from pickwise.models.tagger import TaggerFit
from pickwise.tasks import advice
from pickwise.tasks.advice import ENOUGH_PER_CLASS, LEAST_LABELS, LEAST_TO_STOP_PER_CLASS
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.results import ClassScore, Diagnosis, TagScores
from pickwise.tasks.tags import scores
from pickwise.tasks.tags.counts import Counts
from pickwise.tasks.tags.model import current_fit
from pickwise.tasks.training import Training


def unseen_class_chance(
    labels: Consensus, counts: Mapping[str, int], declared: Sequence[str]
) -> float:
    """That the next label names a new class, by Good and Turing's estimate."""
    if declared and len(counts) == len(set(declared)):
        return 0.0
    lone = sum(count == 1 for count in counts.values())
    return min(lone / sum(labels.counts.values()), 1.0) if counts else 1.0


def diagnose(
    labels: Consensus,
    counts: Mapping[str, int],
    declared: Sequence[str],
    training: Training | None,
    end: str | None,
) -> Diagnosis:
    diagnosis = Diagnosis(unseen_class_chance=unseen_class_chance(labels, counts, declared))
    advice.check_classes(diagnosis, counts, declared, fewest=1)
    diagnosis.enough_to_train &= len(labels) >= LEAST_LABELS
    advice.check_expectations(
        diagnosis, labels, labels.first["belief"] >= labels.first["confidence"]
    )
    verdict = False, f"it takes {LEAST_LABELS} labels, with a class in {ENOUGH_PER_CLASS} of them"
    if training is not None and diagnosis.enough_to_train and (fit := current_fit(training)):
        verdict = _check_head(diagnosis, training, fit, counts) or verdict
    return advice.conclude(diagnosis, verdict, end)


def _check_head(
    diagnosis: Diagnosis, training: Training, fit: TaggerFit, counts: Mapping[str, int]
) -> tuple[bool, str] | None:
    learned = Counts.learned_from(training)
    truth, chances = learned.presence[fit.fitted].toarray() > 0, fit.left_out
    judged = np.flatnonzero(truth.sum(axis=0) >= ENOUGH_PER_CLASS)
    if len(truth) < LEAST_LABELS or not len(judged):
        return None
    said = chances > 0.5
    right, predicted, actual = ((table).sum(axis=0) for table in (said & truth, said, truth))
    f1, precisions = scores.f1_scores(truth, chances), scores.average_precisions(truth, chances)
    diagnosis.class_scores = [
        ClassScore(
            learned.classes[tag],
            counts[learned.classes[tag]],
            float(right[tag] / predicted[tag]) if predicted[tag] else None,
            float(right[tag] / actual[tag]),
            float(f1[tag]),
            float(precisions[tag]),
        )
        for tag in judged.tolist()
    ]
    means = float(f1[judged].mean()), float(precisions[judged].mean())
    diagnosis.tag_scores = TagScores(*means, scores.micro_f1(truth, chances), len(truth))
    shares = fit.on_pool.mean(axis=0)
    variance = np.maximum(shares * (1 - shares), 1e-6)
    diagnosis.prediction_change = change = float((fit.change / variance)[judged].mean())
    explained = float((fit.on_pool.var(axis=0) / variance)[judged].mean())
    is_stable, finding = advice.verdict_by_variance(change, explained, len(training.outside_test))
    is_searched = len(training.consensus) >= advice.WELL_SEARCHED * len(training.view.present)
    if is_stable and diagnosis.missing_classes:
        return False, f"{finding}, but some classes are missing"
    if is_stable and min(counts.values()) < LEAST_TO_STOP_PER_CLASS and not is_searched:
        return False, f"{finding}, but some classes have under {LEAST_TO_STOP_PER_CLASS} labels"
    return is_stable, finding
