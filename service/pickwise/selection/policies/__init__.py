"""The rules that adapt the weights."""

from pickwise.selection.policies.gradient import Gradient
from pickwise.selection.policies.policy import Policy
from pickwise.selection.policies.q_learning import ContinuousQ, DiscreteQ

POLICIES: dict[str, Policy] = {
    "gradient": Gradient(),
    "frozen": Policy(),
    "q-discrete": DiscreteQ(),
    "q-continuous": ContinuousQ(),
}
