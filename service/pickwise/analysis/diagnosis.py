"""How a campaign is doing, and whether to stop. Its task judges the labels and the head."""

from dataclasses import replace

import numpy as np

from pickwise.analysis.testing import advice_on, score_test_set
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.view import CampaignView
from pickwise.displays.budget import Budget
from pickwise.displays.eligibility import Eligibility
from pickwise.pool.rowset import RowSet
from pickwise.tasks.advice import conclude
from pickwise.tasks.results import Diagnosis
from pickwise.threads import CancelCheck, never_cancelled


def diagnose(campaign: Campaign, check_cancelled: CancelCheck = never_cancelled) -> Diagnosis:
    view, settings = CampaignView.of(campaign, check_cancelled), campaign.state.settings
    training = view.training if view else None
    labels = training.outside_test if training else campaign.consensus()
    end = ending(campaign)
    found = settings.rules.diagnose(labels, settings.classes, training, end)
    if waiting := _requeued(campaign):  # the model looks better for lacking a class
        conclude(found, (False, "the items of a split class wait for new labels"), end)
        found.advice.append(
            f"Label the rest of the split class's items ({waiting:,}). Until then the scores leave"
            " them out, and may be too high."
        )
    found.test_set = score_test_set(view) if view else None
    found.advice += advice_on(found.test_set)
    return replace(found, training_errors=campaign.pool().ids(found.training_errors))


def _requeued(campaign: Campaign) -> int:
    """Of the items that can still be offered."""
    with campaign.journal.lock:
        rows = np.fromiter(campaign.state.requeued - campaign.state.answers.unavailable.keys(), int)
    return int(np.count_nonzero(campaign.pool().state.alive.values[rows]))


def ending(campaign: Campaign) -> str | None:
    """Why no more labels can be asked for, if that is so. A lease may yet come back unanswered."""
    pool = campaign.pool()
    with campaign.journal.lock:
        eligibility = Eligibility(campaign)
        wanted = eligibility.lacking_votes(RowSet.of(pool.state.alive.values.copy()))
        if not len(wanted):
            return "every available item is labelled" if pool.state.size else None
        budget = Budget.after_labels(campaign)
        if len(eligibility.leased):  # whose displays are already paid for
            is_open = budget.labels > 0 and budget.cost > 0
        else:
            is_open = budget.affords(float(campaign.costs(pool, wanted.rows()).min()))
    return None if is_open else "the budget is used up"
