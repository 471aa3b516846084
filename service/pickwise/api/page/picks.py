"""Why each item of a campaign's last display was picked."""

from dataclasses import dataclass

import numpy as np

from pickwise.api.page.label_text import REJECTED, estimate_text, label_text
from pickwise.campaign.answers import Outcome
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.listing import answers_on
from pickwise.models.regressor import INTERVAL
from pickwise.pool.columns import is_text
from pickwise.pool.pool import Pool
from pickwise.store.events.campaign_pb2 import Displayed, Slot

MOST_PICKS = 200
_MOST_PREDICTED = 6  # classes for an item
_LEAST_LEAD = 0.01
_TEXT_LENGTH = 240
_CONNECTOR = "label-studio-"  # its skips are notes of its own, and nobody's answers
_OUTCOMES = {
    Outcome.REJECT: REJECTED,
    Outcome.SKIP: "(skipped)",
    Outcome.UNAVAILABLE: "(unavailable)",
}
# What a high score means, for the terms of the named strategies and of searches.
_MERITS = {
    "margin": "The model is torn between two classes",
    "entropy": "The model is unsure of its class",
    "ambiguity": "The model is unsure of its class",
    "balance": "Likely to be of a class with few labels",
    "density": "Like many other items",
    "representativity": "Typical of its cluster",
    "isolation": "Unlike most items, so it may be of a new class",
    "inlier": "Unlike the items that were rejected",
    "distance": "Far from every labelled item",
    "similarity": "Close to the examples that were given",
    "wanted": "Among the likeliest to be of the class that was asked for",
    "tag-doubt": "The model is unsure which classes it has",
    "rarity": "Likely to have a class with few labels",
    "deviation": "The model is unsure of its number",
    "region-doubt": "The platform's model is unsure of its regions",
    "region-cost": "Has few regions to draw, so it is quick to label",
    "platform-score": "The platform scored it as useful",
}


@dataclass(frozen=True)
class Pick:
    id: str
    text: str
    reason: str
    usabilities: list[float]  # by term, like the contributions
    contributions: list[float]
    likeliest: list[tuple[str, float]]
    estimate: str  # of a number, with its 90% interval
    answers: list[tuple[str, str]]  # annotators and what they said; the display's own first


@dataclass(frozen=True)
class Picks:
    display: Displayed
    terms: dict[str, str]  # what each of the display's terms measures
    picks: list[Pick]

    @property
    def highest_usabilities(self) -> list[float]:
        """By term, and at least 1."""
        return [max(1, *row) for row in zip(*(p.usabilities for p in self.picks), strict=True)]


def explain_picks(campaign: Campaign) -> Picks:
    display, installed = campaign.state.last_display, campaign.toolkit.registry.terms
    terms = {
        name: (installed[name].plugin.__doc__ or "").partition("\n")[0] if name in installed else ""
        for name in display.terms
    }
    if not (slots := display.slots[:MOST_PICKS]):
        return Picks(display, terms, [])
    rows, pool = [slot.row for slot in slots], campaign.pool()
    answers = _answers(campaign, rows, display.annotator)
    weights = np.array([display.weights[name] or 1 for name in terms])
    test_rows = campaign.state.test_rows
    drawn = (slot for slot in display.slots if not slot.audit and slot.row not in test_rows)
    scored = [list(slot.contributions) for slot in drawn]
    usual = np.mean(scored, axis=0) if scored else 0 * weights

    def pick(item: str, text: str, slot: Slot) -> Pick:
        contributions = np.array(slot.contributions)
        usabilities = np.exp(np.minimum(contributions / weights, 20))
        if slot.probabilities and "wanted" in terms:  # odds, which read better as a chance
            usabilities /= 1 + usabilities * [name == "wanted" for name in terms]
        leads = dict(zip(terms, contributions - usual, strict=True))
        return Pick(
            item,
            text,
            "Of the test set" if slot.row in test_rows else _reason(slot, leads, terms),
            usabilities.tolist(),
            contributions.tolist(),
            _likeliest(slot),
            _estimate(slot),
            answers[slot.row],
        )

    picks = map(pick, pool.ids_or_blanks(rows), _texts(pool, rows), slots, strict=True)
    return Picks(display, terms, [one for one in picks if one.id])  # the others are gone


def _likeliest(slot: Slot) -> list[tuple[str, float]]:
    """The classes that were predicted, and the runner-up."""
    ranked = sorted(slot.probabilities.items(), key=lambda pair: (-pair[1], pair[0]))
    predicted = max(sum(chance > 0.5 for _, chance in ranked), 1)
    return ranked[: min(predicted + 1, _MOST_PREDICTED)]


def _estimate(slot: Slot) -> str:
    if not slot.HasField("value"):
        return ""
    error = INTERVAL * slot.deviation
    return f"{estimate_text(slot.value, error)} \u00b1 {estimate_text(error, error)}"


def _reason(slot: Slot, leads: dict[str, float], meanings: dict[str, str]) -> str:
    """`leads` says how far each term's contribution is above its mean in the display."""
    if slot.audit:
        return "Drawn at random, as an audit"
    if slot.repeat:
        return "Needs another vote"
    if not leads:
        return "Drawn without any term"
    best = max(leads, key=leads.__getitem__)
    if leads[best] < _LEAST_LEAD and slot.variance_removed:
        return "Stands for a part of the pool that the labels do not cover yet"
    if best in _MERITS:
        return f"{_MERITS[best]} ({best})"
    return f"{meanings[best].rstrip('.') or 'Its strongest term'} ({best})"


def _texts(pool: Pool, rows: list[int]) -> list[str]:
    attributes = pool.state.attributes
    if "text" not in attributes.names or not is_text(
        texts := attributes.take("text", np.array(rows))
    ):
        return [""] * len(rows)
    return [text[:_TEXT_LENGTH] + "…" * (len(text) > _TEXT_LENGTH) for text in texts.tolist()]


def _answers(campaign: Campaign, rows: list[int], own: str) -> dict[int, list[tuple[str, str]]]:
    """Everyone's, since whoever takes a display need not be the one who answers it."""
    answers = answers_on(campaign, rows)
    return {
        row: [
            (who, _OUTCOMES.get(answer.outcome) or label_text(answer.label))
            for who, answer in sorted(answers.get(row, []), key=lambda pair: pair[0] != own)
            if not (answer.outcome == Outcome.SKIP and who.startswith(_CONNECTOR))
        ]
        for row in rows
    }
