"""The figures that come from a campaign's log alone, with no pool loaded and no model fitted."""

import math
import statistics

from pickwise.campaign.campaign import Campaign, Summary
from pickwise.campaign.weighting import learned_in

_RECENT, _SEARCHED = 200, 20_000  # labels that accuracy is measured on, and that are looked at
_LEAST = 10  # labels, for a share to mean anything


def measure(campaign: Campaign) -> tuple[Summary, dict[str, float]]:
    with campaign.journal.lock:
        summary = campaign.summary()
        return summary, _progress(campaign, summary) | _learning(campaign, summary)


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
