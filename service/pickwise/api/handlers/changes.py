from dataclasses import asdict

from pickwise.analysis import comparing
from pickwise.api.handlers.campaigns import campaign_message
from pickwise.api.handlers.handler import Call, request_key, rpc
from pickwise.campaign import class_changes
from pickwise_client.v1 import changes_pb2 as pb


@rpc
def map_classes(call: Call, request: pb.MapClassesRequest) -> pb.MapClassesResponse:
    campaign = call.engine.campaign(request.campaign)
    class_changes.map_classes(campaign, dict(request.names), request_key(request))
    return pb.MapClassesResponse(campaign=campaign_message(campaign))


@rpc
def split_class(call: Call, request: pb.SplitClassRequest) -> pb.SplitClassResponse:
    campaign, key = call.engine.campaign(request.campaign), request_key(request)
    requeued = class_changes.split_class(campaign, request.class_name, list(request.into), key)
    return pb.SplitClassResponse(campaign=campaign_message(campaign), requeued=requeued)


@rpc
def compare_embeddings(
    call: Call, request: pb.CompareEmbeddingsRequest
) -> pb.CompareEmbeddingsResponse:
    campaign, pools = call.engine.campaign(request.campaign), map(call.engine.pool, request.pools)
    found = comparing.compare_embeddings(campaign, list(pools), call.check_cancelled)
    return pb.CompareEmbeddingsResponse(**asdict(found))
