import numpy as np

from pickwise.api.handlers.handler import Call, numbers, request_key, rpc
from pickwise.campaign.predictions import submit_predictions as store
from pickwise.errors import InvalidError
from pickwise.models.platform.outputs import Submission
from pickwise.models.platform.signals import read_regions, read_scores
from pickwise.models.platform.storage import PREDICTIONS, REGIONS, SCORES, Source
from pickwise_client.v1 import predictions_pb2 as pb
from pickwise_client.values import label_value


@rpc
def submit_predictions(
    call: Call, request: pb.SubmitPredictionsRequest
) -> pb.SubmitPredictionsResponse:
    if request.labels and request.values:
        raise InvalidError("give labels or values, not both")
    campaign, ids = call.engine.campaign(request.campaign), list(request.ids)
    sent = Submission(
        ids,
        campaign.pool().rows_or_reclaimed(ids),
        list(request.classes),
        numbers(request.probabilities, "probabilities"),
        numbers(request.scores, "scores"),
        list(request.labels or map(label_value, request.values)),
        np.array(request.deviations, "f8"),
    )
    source, output = Source(PREDICTIONS, request.model), campaign.task.read_output(sent)
    accepted = store(campaign, source, output, request.clear, request_key(request))
    return pb.SubmitPredictionsResponse(accepted=accepted)


@rpc
def submit_regions(call: Call, request: pb.SubmitRegionsRequest) -> pb.SubmitRegionsResponse:
    campaign, ids = call.engine.campaign(request.campaign), [item.id for item in request.items]
    regions = [region for item in request.items for region in item.regions]
    output = read_regions(
        ids,
        campaign.pool().rows_or_reclaimed(ids),
        [len(item.regions) for item in request.items],
        [region.class_name for region in regions],
        np.array([region.confidence for region in regions], "f4"),
    )
    accepted = store(campaign, Source(REGIONS), output, request.clear, request_key(request))
    return pb.SubmitRegionsResponse(accepted=accepted)


@rpc
def submit_scores(call: Call, request: pb.SubmitScoresRequest) -> pb.SubmitScoresResponse:
    campaign, ids = call.engine.campaign(request.campaign), list(request.ids)
    rows = campaign.pool().rows_or_reclaimed(ids)
    output = read_scores(ids, rows, np.array(request.scores, "f8"))
    accepted = store(campaign, Source(SCORES), output, request.clear, request_key(request))
    return pb.SubmitScoresResponse(accepted=accepted)
