"""The measures of section 2.4 of Wuttke et al. Classes are column numbers throughout."""

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from pickwise.arrays import Floats, Ints, groups

FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)


def accuracy(truth: Ints, probabilities: Floats) -> float:
    return float(np.mean(probabilities.argmax(axis=1) == truth))


def balanced_accuracy(truth: Ints, probabilities: Floats) -> float:
    """The mean recall of the classes in `truth`, which is 1 - EER in the display paper."""
    right = probabilities.argmax(axis=1) == truth
    return float(np.mean([right[members].mean() for _, members in groups(truth)]))


def auc(truth: Ints, probabilities: Floats) -> float:
    """Each class in `truth` against the rest, averaged. By the Mann-Whitney statistic."""
    areas = []
    for column, members in groups(truth):
        mean_rank = rankdata(probabilities[:, column].astype("f8"))[members].mean(dtype="f8")
        areas.append((mean_rank - (len(members) + 1) / 2) / (len(truth) - len(members)))
    return float(np.mean(areas))


def roc(truth: Ints, probabilities: Floats) -> Floats:
    """The true positive rate at each of FALSE_POSITIVE_RATES, averaged as in `auc`.

    Of two classes the rarer is the positive one, since the other's curve is its mirror image.
    """
    classes, counts = np.unique(truth, return_counts=True)
    positives = classes[[-1 if counts[-1] <= counts[0] else 0]] if len(classes) == 2 else classes
    curves = [
        np.interp(FALSE_POSITIVE_RATES, *roc_curve(truth == column, probabilities[:, column])[:2])
        for column in positives
    ]
    return np.asarray(np.mean(curves, axis=0))


def curve_area(x: Floats | Ints, curves: Floats) -> Floats:
    """The area under each row of `curves` over the width of `x`, so a perfect curve has 1."""
    if len(x) == 1:
        return curves[..., 0]
    return np.asarray(np.trapezoid(curves, x) / (x[-1] - x[0]))


SCORES = {"accuracy": accuracy, "balanced_accuracy": balanced_accuracy, "auc": auc}
