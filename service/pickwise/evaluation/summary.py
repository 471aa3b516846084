"""A comparison in a table and a few sentences, for the terminal and for the report."""

from collections import Counter
from collections.abc import Container
from dataclasses import replace

import numpy as np

from pickwise.campaign.settings import Settings
from pickwise.evaluation.charts import number
from pickwise.evaluation.estimates import Estimate
from pickwise.evaluation.judges import named_judges
from pickwise.evaluation.recipes import described
from pickwise.evaluation.results import Comparison
from pickwise.evaluation.tasks.task import Score

FULL = "full supervision"
_PAIR_HEADINGS = ["strategy", "against", "gain", "verdict"]


def columns(comparison: Comparison) -> dict[str, Score]:
    """How each entry of `headline` is shown."""
    scores = comparison.task.scores
    area = replace(scores[comparison.task.ranked_by], heading="curve area")
    return (
        scores
        | {"area": area}
        | {
            f"{name}_log_area": replace(score, heading=f"{score.heading} area")
            for name, score in scores.items()
            if score.over_log_labels
        }
    )


def headings(comparison: Comparison) -> list[str]:
    return [score.heading for score in columns(comparison).values()]


def headline(comparison: Comparison, strategy: str) -> dict[str, Estimate]:
    """The scores after the last display, and the areas under learning curves."""
    scores = comparison.task.scores
    found = {name: comparison.curve(strategy, name)[-1] for name in scores}
    found["area"] = comparison.area(strategy)
    for name, score in scores.items():
        if score.over_log_labels:
            found[f"{name}_log_area"] = comparison.area(strategy, name, log=True)
    return found


def gain(comparison: Comparison, strategy: str) -> Estimate:
    return comparison.area(strategy) - comparison.area(comparison.baseline)


def points(estimate: Estimate, sign: str = "") -> str:
    margin = "" if np.isnan(estimate.margin) else f" ± {100 * estimate.margin:.1f}"
    return f"{100 * estimate.mean:{sign}z.1f}{margin}"


def _in_units(estimate: Estimate) -> str:
    margin = "" if np.isnan(estimate.margin) else f" ± {number(float(estimate.margin))}"
    return number(float(estimate.mean)) + margin


def rows(comparison: Comparison) -> list[list[str]]:
    """A name, then a cell for each of the `headings`. The best strategy comes first."""
    found = {name: headline(comparison, name) for name in comparison.ranking.names}
    if comparison.fully_supervised:
        found[FULL] = {score: comparison.full_supervision(score) for score in comparison.scores}
    texts = {key: points if s.in_percent else _in_units for key, s in columns(comparison).items()}
    return [
        [name, *(text(scores[key]) if key in scores else "" for key, text in texts.items())]
        for name, scores in found.items()
    ]


def units(comparison: Comparison) -> str:
    others = [score.heading for score in comparison.task.scores.values() if not score.in_percent]
    return "In percent" + f", but {' and '.join(others)} in the labels' unit" * bool(others)


def saving(comparison: Comparison) -> str | None:
    """The labels that the best strategy saves over `random`, or without that over the worst."""
    first, *others = comparison.ranking.names
    if not others or first == "random":
        return None
    other, total = "random" if "random" in others else others[-1], comparison.labels[-1]
    needed = comparison.labels_to_match(first, other)
    if needed is None or needed == total:
        return None
    return (
        f"On average, {first} needs {needed:,} labels for the"
        f" {comparison.task.scores[comparison.task.ranked_by].words} that {other} has with"
        f" {total:,}, which saves {1 - needed / total:.0%}."
    )


def setting(comparison: Comparison) -> str:
    plan, start = comparison.plan, comparison.runs[comparison.baseline][0].start
    judge = named_judges(comparison.task).get(plan.classifier, plan.classifier)
    parts = [
        f"{comparison.labels[-1]:,} labels, {plan.size:,} a display,"
        f" from a pool of {comparison.pool_size:,} {comparison.task.described}",
        f"{len(start):,} of the labels given at the start" if len(start) else "",
        f"{100 * plan.wrong_labels:g}% of labels wrong" if plan.wrong_labels else "",
        "labels submitted one at a time" if plan.one_at_a_time else "",
        f"scored on {comparison.test_size:,} other items with {judge}",
        f"{plan.folds} folds" if plan.folds else "",
        f"{len(plan.seeds)} seeds" if len(plan.seeds) > 1 else "1 seed",
    ]
    return "; ".join(filter(None, parts)) + "."


def verdict(comparison: Comparison) -> str:
    ranking = comparison.ranking
    first, *close = ranking.leaders
    if not ranking.pairs:
        return f"No winner: {first} was compared with no other strategy."
    if len(comparison.plan.seeds) == 1:
        return f"No winner: {first} has the highest curve area, but one seed cannot tell."
    if close:
        return (
            f"No clear winner: {first} has the highest curve area,"
            f" but is not clearly ahead of {', '.join(close)}."
        )
    return f"Winner: {first}, whose curve area is clearly above that of every other strategy."


def _pair_rows(comparison: Comparison) -> list[list[str]]:
    """For each pair: the strategy ahead, the one behind, the gain and what it means."""
    unclear = "no clear difference" if len(comparison.plan.seeds) > 1 else "one seed cannot tell"
    return [
        [pair.ahead, pair.behind, points(pair.gain, "+"), "better" if pair.is_clear else unclear]
        for pair in comparison.ranking.pairs
    ]


def pairs_note(comparison: Comparison) -> str:
    count, note = len(comparison.ranking.pairs), "Gains in curve area, paired by seed."
    if count < 2 or len(comparison.plan.seeds) == 1:
        return note
    return f"{note} The intervals are widened so that all {count} hold together at 95%."


def failures(comparison: Comparison) -> list[str]:
    found = []
    for name, runs in comparison.runs.items():
        displays = [failed for run in runs for failed in run.failed]
        for term, count in Counter(term for failed in displays for term in failed).items():
            reason = next(failed[term] for failed in displays if term in failed)
            found.append(
                f"In {name}, {described(term)} failed and was left out of {count:,} of"
                f" {len(displays):,} displays: {reason}"
            )
    return found


def idle_terms(comparison: Comparison, strategy: str) -> dict[str, str]:
    """The terms that abstained whenever they had weight, each with its last reason."""
    reasons: dict[str, str] = {}
    busy: set[str] = set()
    for run in comparison.runs[strategy]:
        for weights, abstained in zip(run.weights, run.abstained, strict=True):
            reasons |= abstained
            busy |= {term for term, weight in weights.items() if weight and term not in abstained}
    return {term: reason for term, reason in reasons.items() if term not in busy}


def warnings(comparison: Comparison) -> list[str]:
    """Where a strategy did not run as it was written."""
    auto = Settings("auto", task=comparison.task.name).definition
    return failures(comparison) + [
        f"In {name}, term {term!r} abstained from every display: {reason}"
        for name in comparison.runs
        for term, reason in idle_terms(comparison, name).items()
        if term not in auto.priors  # some are for cases seldom met
    ]


def as_text(comparison: Comparison) -> str:
    lines = [
        setting(comparison),
        "",
        *_aligned(["strategy", *headings(comparison)], rows(comparison)),
    ]
    intervals = ", with 95% confidence intervals over the seeds" * (len(comparison.plan.seeds) > 1)
    lines += ["", f"{units(comparison)}{intervals}. Sorted by curve area."]
    if pairs := _pair_rows(comparison):
        lines += ["", *_aligned(_PAIR_HEADINGS, pairs, left=(0, 1, 3)), "", pairs_note(comparison)]
    lines += ["", *filter(None, [saving(comparison)]), verdict(comparison)]
    return "\n".join(lines + [f"Warning: {warning}" for warning in warnings(comparison)])


def _aligned(headings: list[str], table: list[list[str]], left: Container[int] = (0,)) -> list[str]:
    columns = [
        [(cell.ljust if place in left else cell.rjust)(max(map(len, cells))) for cell in cells]
        for place, cells in enumerate(zip(headings, *table, strict=True))
    ]
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
