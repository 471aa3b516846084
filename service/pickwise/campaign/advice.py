"""Whether to stop, and what else to do, in plain sentences."""

from typing import TYPE_CHECKING

import numpy as np

from pickwise.campaign.accuracy import LEAST_AUDITS
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.dealer import Dealer
from pickwise.errors import listed

if TYPE_CHECKING:
    from pickwise.campaign.diagnosis import Diagnosis

ENOUGH_PER_CLASS = 5
STABLE_CHANGE = 0.02
# With fewer labels, a fifth of them can change nothing by chance.
LEAST_TO_STOP, LEAST_TO_STOP_PER_CLASS = 250, 10


def advise(diagnosis: "Diagnosis", campaign: Campaign, counts: list[int]) -> tuple[bool, list[str]]:
    """`counts` are the labels of each class that has any."""
    ending = _ending(campaign)
    should_stop, reason = (True, ending) if ending else _by_predictions(diagnosis, counts)
    advice = [f"{'Stop' if should_stop else 'Go on'}: {reason}."]
    if diagnosis.missing_classes:
        advice.append(f"These classes have no label yet: {listed(diagnosis.missing_classes, 10)}.")
    if diagnosis.scarce_classes and diagnosis.enough_to_train:
        advice.append(
            f"Ask for more of these with wanted_class: {listed(diagnosis.scarce_classes, 10)}."
        )
    if not diagnosis.labels_as_expected:
        advice.append(
            "Recent labels contradict confident predictions: the head has much to learn,"
            " or the labels need a review."
        )
    if diagnosis.accuracy and diagnosis.accuracy.biased:
        advice.append(
            "The accuracy is measured on items that were not picked at random, so it is biased,"
            f" and usually low. An unbiased one needs {LEAST_AUDITS} labels from an audit_share."
        )
    return should_stop, advice


def _ending(campaign: Campaign) -> str | None:
    """Why no more labels can be asked for, if that is so."""
    pool = campaign.pool()
    with campaign.journal.lock:
        state, wanted = campaign.state, pool.state.alive.values.copy()
        votes = state.answers.votes.values[: len(wanted)]
        wanted[: len(votes)] &= votes < state.settings.labels_per_item
        wanted[[row for row in state.answers.unavailable if row < len(wanted)]] = False
        if not wanted.any():
            return "every available item is labelled" if pool.state.size else None
        cheapest = float(campaign.costs(pool, np.flatnonzero(wanted)).min())
        if Dealer(campaign, pool).affords(cheapest):
            return None
    return "the budget is used up, counting what is leased"


def _by_predictions(diagnosis: "Diagnosis", counts: list[int]) -> tuple[bool, str]:
    change = diagnosis.prediction_change
    if change is None:
        return False, f"two classes need {ENOUGH_PER_CLASS} labels each"
    finding = f"the latest fifth of the labels changed the predictions by {change:.1%}"
    if change >= STABLE_CHANGE:
        return False, finding
    if diagnosis.missing_classes:
        return False, "the predictions are stable, but some classes are missing"
    if sum(counts) < LEAST_TO_STOP or min(counts) < LEAST_TO_STOP_PER_CLASS:
        return False, (
            f"the predictions are stable, but it takes {LEAST_TO_STOP} labels,"
            f" and {LEAST_TO_STOP_PER_CLASS} of each class, to rely on that"
        )
    return True, finding
