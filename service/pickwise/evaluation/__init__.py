"""The outer view of Wuttke et al.: splits, a simulated oracle and scores, around the engine."""

from pickwise.evaluation.results import Comparison, Estimate, Run
from pickwise.evaluation.simulation import simulate

__all__ = ["Comparison", "Estimate", "Run", "simulate"]
