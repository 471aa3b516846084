"""Runs the pass over the pool by itself."""

from pickwise.campaign.situation import Situation
from pickwise.selection.poolwide import solve
from pickwise.threads import never_cancelled


def passes(service, name="c"):
    """A function that takes `solve`'s options, for the campaign as it is now."""
    situation = Situation.of(service.engine.campaign(name), never_cancelled)
    assessment = situation.assessment(situation.campaign.state.settings.definition)
    weighted, view = assessment.weighted(situation.weights()), situation.view

    def run(without=(), **options):
        usual = {"alpha": 0.1, "gamma": 1.0, "sampled": True, "checkpoint": never_cancelled}
        rows = view.present.without(without)
        return solve(view, rows, assessment.context, weighted, **usual | options)

    return run
