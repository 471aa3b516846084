"""The named strategies of the class task. docs/method.md gives the reasons for their numbers."""

from dataclasses import replace

from pickwise.selection.strategy import Prior, Strategy, TermChoice, by_draw
from pickwise.tasks.strategies import IN_EVERY_AUTO, named_strategies

AUTO = Strategy(
    terms=(
        TermChoice("margin", Prior(2, end=8, over=35)),
        TermChoice("balance", Prior(1.5)),
        TermChoice("density", Prior(0.4, end=0.3, over=1, one_class=0)),
        TermChoice("isolation", Prior(0, one_class=40)),
        *IN_EVERY_AUTO,
    ),
    diversity=Prior(0.1, one_class=1),
)
FLAT = Strategy(
    terms=(TermChoice("representativity"), TermChoice("ambiguity")),
    policy="frozen",
    draw="top",
    diversity=Prior(1),
    paper_rules=True,
)

STRATEGIES = named_strategies(AUTO, "entropy") | {
    "flat": FLAT,
    "rl-discrete": replace(FLAT, policy="q-discrete"),
    "rl-continuous": replace(FLAT, policy="q-continuous"),
    "badge": by_draw("badge"),
    "uncertainty-herding": by_draw("uncertainty-herding"),
    "bait": by_draw("bait"),
}
