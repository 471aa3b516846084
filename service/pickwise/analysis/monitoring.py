"""The figures behind a campaign's metrics, grouped by how much work they take."""

import math
import re
import statistics
from itertools import islice

import numpy as np

from pickwise.analysis.annotators import weakest_annotators
from pickwise.analysis.diagnosis import diagnose, ending
from pickwise.analysis.drift import measure_drift
from pickwise.campaign.answers import Outcome, are_votes
from pickwise.campaign.campaign import Campaign, Summary
from pickwise.campaign.view import CampaignView
from pickwise.campaign.weighting import learned_in
from pickwise.threads import CancelCheck

# By the metric's name, and then the values of any labels that it has beside the campaign.
type Figures = dict[tuple[str, ...], float]

_RECENT, _SEARCHED = 200, 20_000  # labels that accuracy is measured on, and that are looked at
_LEAST = 10  # labels, for a share to mean anything
_LEAST_ANSWERS = 50  # the same for skips and rejects, on which alerts fire
_CONNECTOR = re.compile("label-studio-[^/]*")  # it keeps its notes as skips, which are nobody's


def measure(campaign: Campaign) -> Figures:
    """From the log alone, with no pool loaded and no model fitted."""
    with campaign.journal.lock:
        summary = campaign.summary()
        values = _progress(campaign, summary) | _learning(campaign, summary) | _answers(campaign)
    return _plain(values) | {("weight", term): weight for term, weight in summary.weights.items()}


def measure_disputes(campaign: Campaign, _: CancelCheck) -> Figures:
    """Settles the votes, which needs no pool."""
    disputed = int(np.count_nonzero(campaign.consensus().disputed))
    with campaign.journal.lock:
        shared = int(np.count_nonzero(campaign.state.answers.votes.values > 1))
    return _plain({"disputed_items": disputed, "shared_items": shared})


def measure_with_models(campaign: Campaign, check_cancelled: CancelCheck) -> Figures:
    """Loads the pool, and fits what Diagnose and ReviewLabels would."""
    figures = _plain(measure_drift(campaign.pool(), _first_label_time(campaign)))
    figures["finished",] = ending(campaign) is not None
    figures["should_stop",] = diagnose(campaign, check_cancelled).should_stop
    view = CampaignView.of(campaign, check_cancelled)
    for annotator, values in (weakest_annotators(view) if view else {}).items():
        figures |= {(f"annotator_{name}", annotator): value for name, value in values.items()}
    return figures


def _plain(values: dict[str, float]) -> Figures:
    return {(name,): value for name, value in values.items()}


def _first_label_time(campaign: Campaign) -> float:
    with campaign.journal.lock:
        records = campaign.state.answers.records
        return float(records["time"].min(where=are_votes(records), initial=math.inf))


def _answers(campaign: Campaign) -> dict[str, float]:
    state, values = campaign.state, dict[str, float]()
    records = state.answers.records
    # A campaign whose first label never comes must be noticed too.
    first_display = state.displays[0].time if state.displays else 0
    if last := records["time"].max(where=are_votes(records), initial=0) or first_display:
        values["last_label_timestamp_seconds"] = float(last)
    names, newest_first = state.answers.annotators.names, records[-_SEARCHED:][::-1]
    outcomes = (
        outcome
        for annotator, outcome in newest_first[["annotator", "outcome"]]
        if outcome <= Outcome.SKIP and not _CONNECTOR.fullmatch(names[annotator])
    )
    if len(recent := list(islice(outcomes, _RECENT))) >= _LEAST_ANSWERS:
        values["skipped_ratio"] = recent.count(Outcome.SKIP) / len(recent)
        values["rejected_ratio"] = recent.count(Outcome.REJECT) / len(recent)
    return values


def _progress(campaign: Campaign, summary: Summary) -> dict[str, float]:
    values: dict[str, float] = {
        "labels": summary.labels,
        "leased_items": summary.leased,
        "displayed_items": campaign.state.tallies.slots,
        "expired_items": campaign.state.tallies.expired,
    }
    settings = summary.settings
    budgets = (summary.labels, settings.budget), (summary.spent, settings.cost_budget)
    if shares := [used / budget for used, budget in budgets if budget]:
        values["budget_used_ratio"] = max(shares)
    return values


def _learning(campaign: Campaign, summary: Summary) -> dict[str, float]:
    """Leaves out what cannot be known yet."""
    counts = summary.class_counts.values()
    values: dict[str, float] = {"classes": len(counts)} if campaign.task.has_classes else {}
    if total := sum(counts):
        entropy = sum(count / total * math.log(total / count) for count in counts)
        classes = max(len(counts), len(summary.settings.classes), 2)
        values["class_balance_ratio"] = entropy / math.log(classes)
    if rewards := learned_in(campaign.state.weighting).memory.get("rewards"):
        values["reward"] = statistics.fmean(rewards)
    records = campaign.state.answers.records[-_SEARCHED:]
    judged, names = (
        (records["label"] >= 0) & (records["predicted"] >= 0),
        campaign.state.answers.labels.names,
    )
    for prefix, among in (("", judged), ("audit_", judged & records["audit"])):
        recent = records[among][-_RECENT:]
        if len(recent) >= _LEAST:
            given, predicted = (
                [names[n] for n in recent[c].tolist()] for c in ("label", "predicted")
            )
            scores = campaign.task.recent_scores(given, predicted)
            values |= {prefix + name: score for name, score in scores.items()}
    return values
