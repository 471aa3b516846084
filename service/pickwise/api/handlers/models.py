from pickwise.analysis import exporting
from pickwise.api.handlers.handler import Call, page, request_key, rpc
from pickwise.campaign import testing
from pickwise_client.v1 import models_pb2 as pb


@rpc
def export_model(call: Call, request: pb.ExportModelRequest) -> pb.ExportModelResponse:
    campaign = call.engine.campaign(request.campaign)
    embedder = call.engine.pool_summary(campaign.entry.pool).model
    by_frequency = request.by_frequency or not request.HasField("by_frequency")
    onnx = exporting.export_model(campaign, embedder, by_frequency, call.check_cancelled)
    return pb.ExportModelResponse(onnx=onnx)


@rpc
def set_aside_items(call: Call, request: pb.SetAsideItemsRequest) -> pb.SetAsideItemsResponse:
    campaign, ids = call.engine.campaign(request.campaign), list(request.ids)
    moved = testing.set_aside(campaign, ids, request.count, request.release, request_key(request))
    return pb.SetAsideItemsResponse(ids=moved)


@rpc
def list_test_items(call: Call, request: pb.ListTestItemsRequest) -> pb.ListTestItemsResponse:
    campaign = call.engine.campaign(request.campaign)
    ids, following = testing.list_test_items(
        campaign, *page(request.page_size, request.page_token, 10_000)
    )
    return pb.ListTestItemsResponse(ids=ids, next_page_token=str(following or ""))
