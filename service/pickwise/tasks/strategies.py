"""What the tasks' named strategies have in common."""

from dataclasses import replace

from pickwise.selection.strategy import Prior, Strategy, TermChoice, by_draw, by_one_term

# Each abstains until there are rejects, or scores from the platform.
IN_EVERY_AUTO = TermChoice("inlier", Prior(8)), TermChoice("platform-score", Prior(8))


def named_strategies(auto: Strategy, uncertainty: str) -> dict[str, Strategy]:
    """`uncertainty` names the term that stands for it in the task."""
    return {
        "auto": auto,
        "auto-frozen": replace(auto, policy="frozen"),
        "random": by_draw("sample"),
        "uncertainty": by_one_term(TermChoice(uncertainty)),
        "maxmin": by_one_term(TermChoice("distance"), "farthest"),
        "typiclust": by_draw("typiclust"),
    }
