"""Why each item of a campaign's last display was picked."""

from dataclasses import dataclass

import numpy as np

from pickwise.campaign.answers import Outcome
from pickwise.campaign.campaign import Campaign
from pickwise.selection.head import REJECT
from pickwise.store.events.campaign_pb2 import Displayed, Slot

MOST_PICKS = 200
REJECTED = "(rejected)"
_LEAST_LEAD = 0.01
_OUTCOMES = {
    Outcome.REJECT: REJECTED,
    Outcome.SKIP: "(skipped)",
    Outcome.UNAVAILABLE: "(unavailable)",
}


@dataclass(frozen=True)
class Pick:
    id: str
    reason: str
    usabilities: list[float]  # by term, like the contributions
    contributions: list[float]
    likeliest: list[tuple[str, float]]
    answer: str


@dataclass(frozen=True)
class Picks:
    display: Displayed
    terms: dict[str, str]  # what each of the display's terms measures
    picks: list[Pick]


def explain_picks(campaign: Campaign) -> Picks:
    display, installed = campaign.state.last_display, campaign.toolkit.registry.installed
    terms = {
        name: (installed[name].term.__doc__ or "").partition("\n")[0] if name in installed else ""
        for name in display.terms
    }
    slots = display.slots[:MOST_PICKS]
    if not slots:
        return Picks(display, terms, [])
    rows = [slot.row for slot in slots]
    ids, answers = campaign.pool().ids(rows), _answers(campaign, rows, display.annotator)
    weights = np.array([display.weights[name] or 1 for name in terms])
    scored = [list(slot.contributions) for slot in display.slots if not slot.audit]
    usual = np.mean(scored, axis=0) if scored else 0 * weights

    def pick(item: str, slot: Slot) -> Pick:
        contributions = np.array(slot.contributions)
        likeliest = sorted(slot.probabilities.items(), key=lambda pair: -pair[1])[:2]
        return Pick(
            item,
            _reason(slot, dict(zip(terms, contributions - usual, strict=True))),
            np.exp(np.minimum(contributions / weights, 20)).tolist(),
            contributions.tolist(),
            [(REJECTED if name == REJECT else name, chance) for name, chance in likeliest],
            answers.get(slot.row, ""),
        )

    return Picks(display, terms, list(map(pick, ids, slots)))


def _reason(slot: Slot, leads: dict[str, float]) -> str:
    """`leads` says how far each term's contribution is above its mean in the display."""
    if slot.audit:
        return "Drawn at random, as an audit"
    if slot.repeat:
        return "Needs another vote"
    if leads and leads[best := max(leads, key=leads.__getitem__)] >= _LEAST_LEAD:
        return f"Leads on {best}"
    if slot.reach:
        return "Adds coverage of the pool"
    return "Scores well overall" if leads else "Drawn without any term"


def _answers(campaign: Campaign, rows: list[int], annotator: str) -> dict[int, str]:
    with campaign.journal.lock:
        answers = campaign.state.answers
        records, number = answers.records, answers.annotators.numbers.get(annotator, -1)
        theirs = records[np.isin(records["row"], rows) & (records["annotator"] == number)]
    return {
        row: answers.classes.names[label]
        if outcome == Outcome.LABEL
        else _OUTCOMES.get(outcome, "")
        for row, outcome, label in theirs[["row", "outcome", "label"]].tolist()
    }
