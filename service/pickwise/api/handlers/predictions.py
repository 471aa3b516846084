from collections.abc import Sequence
from typing import Any

from pickwise.analysis import predicting
from pickwise.api.handlers.handler import Call, ids_or_vectors, packed, page, rpc
from pickwise.arrays import Floats
from pickwise.campaign.campaign import Campaign
from pickwise_client.v1 import predictions_pb2 as pb
from pickwise_client.values import fill_label


def _by_frequency(request: pb.PredictRequest | pb.ListPredictionsRequest) -> bool:
    return request.by_frequency or not request.HasField("by_frequency")


def _with_labels[Response: pb.PredictResponse | pb.ListPredictionsResponse](
    response: Response, campaign: Campaign, labels: Sequence[Any], deviations: Floats | None
) -> Response:
    if campaign.task.label_is_text:  # such labels have a field of their own
        response.labels.extend([label or "" for label in labels])
        return response
    for label in labels:
        message = response.values.add()
        if label is not None:
            fill_label(message, label, "")
    response.deviations.extend(() if deviations is None else deviations.tolist())
    return response


@rpc
def predict(call: Call, request: pb.PredictRequest) -> pb.PredictResponse:
    campaign = call.engine.campaign(request.campaign)
    raw = ids_or_vectors(request.ids, request.vectors, campaign.pool().entry.dim)
    if raw is None:
        found = predicting.predict_ids(
            campaign, list(request.ids), _by_frequency(request), call.check_cancelled
        )
    else:
        found = predicting.predict_vectors(
            campaign, raw, _by_frequency(request), call.check_cancelled
        )
    response = pb.PredictResponse(
        classes=found.classes,
        probabilities=packed(found.probabilities),
        rejected=found.rejected.tolist(),
    )
    return _with_labels(response, campaign, found.labels, found.deviations)


@rpc
def list_predictions(call: Call, request: pb.ListPredictionsRequest) -> pb.ListPredictionsResponse:
    campaign = call.engine.campaign(request.campaign)
    found, following = predicting.list_predictions(
        campaign,
        *page(request.page_size, request.page_token, 10_000),
        request.unlabelled_only,
        request.min_confidence,
        _by_frequency(request),
        call.check_cancelled,
    )
    response = pb.ListPredictionsResponse(
        ids=found.ids,
        confidences=found.confidences.tolist(),
        rejected=found.rejected.tolist(),
        by_person=found.by_person.tolist(),
        next_page_token=str(following or ""),
    )
    return _with_labels(response, campaign, found.labels, found.deviations)
