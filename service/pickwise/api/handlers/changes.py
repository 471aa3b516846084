from dataclasses import asdict
from itertools import accumulate, compress

from pickwise.analysis import comparing
from pickwise.api.handlers.campaigns import campaign_message
from pickwise.api.handlers.handler import Call, request_key, rpc
from pickwise.campaign import class_changes
from pickwise.engine import cloning
from pickwise_client.v1 import changes_pb2 as pb

_ID_BYTES = 2_000_000  # gRPC clients take 4 MiB unless told otherwise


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
def clone_campaign(call: Call, request: pb.CloneCampaignRequest) -> pb.CloneCampaignResponse:
    names, key = (request.source, request.campaign, request.pool), request_key(request)
    clone = cloning.clone_campaign(call.engine, *names, key)
    sizes = accumulate(len(item.encode()) + 3 for item in clone.missing_ids)
    return pb.CloneCampaignResponse(
        campaign=campaign_message(clone.campaign),
        missing_ids=compress(clone.missing_ids, (size <= _ID_BYTES for size in sizes)),
        missing=len(clone.missing_ids),
        left_behind=clone.left_behind,
    )


@rpc
def compare_embeddings(
    call: Call, request: pb.CompareEmbeddingsRequest
) -> pb.CompareEmbeddingsResponse:
    campaign, pools = call.engine.campaign(request.campaign), map(call.engine.pool, request.pools)
    found = comparing.compare_embeddings(campaign, list(pools), call.check_cancelled)
    return pb.CompareEmbeddingsResponse(**asdict(found))
