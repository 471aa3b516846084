from dataclasses import asdict
from typing import Any

from pickwise.analysis import diagnosis
from pickwise.api.handlers.handler import Call, class_rows, request_key, rpc
from pickwise.campaign import class_vectors
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.settings import Settings
from pickwise.errors import InvalidError
from pickwise.messages import set_fields
from pickwise.selection.strategy import Strategy
from pickwise.store.events.campaign_pb2 import ClassChange
from pickwise_client.v1 import campaigns_pb2 as pb
from pickwise_client.v1.diagnosis_pb2 import DiagnoseRequest, DiagnoseResponse, Diagnosis

_NOT_SETTINGS = {"campaign", "request_id", "class_vectors", "add_class_vectors"}


def _settings_in(message: pb.Settings | pb.UpdateCampaignRequest) -> dict[str, Any]:
    fields = set_fields(message)
    if "custom_strategy" in fields:
        if message.strategy:
            raise InvalidError("give strategy or custom_strategy, not both")
        fields["strategy"] = Strategy.from_dict(fields.pop("custom_strategy"))
    return fields


def _change_message(change: ClassChange) -> pb.ClassChange:
    message = pb.ClassChange(names=change.names, split=change.split, into=change.into)
    message.time.FromMicroseconds(round(change.time * 1e6))
    return message


def campaign_message(campaign: Campaign) -> pb.Campaign:
    fields = asdict(campaign.summary())
    if not isinstance(fields["settings"]["strategy"], str):
        fields["settings"]["custom_strategy"] = fields["settings"].pop("strategy")
    fields["class_changes"] = map(_change_message, fields["class_changes"])
    return pb.Campaign(**fields)


@rpc
def create_campaign(call: Call, request: pb.CreateCampaignRequest) -> pb.CreateCampaignResponse:
    settings, key = Settings(**_settings_in(request.settings)), request_key(request)
    dim = call.engine.pool_summary(request.pool).dim if request.class_vectors else 0
    vectors = class_vectors.stored(class_rows(request.class_vectors, dim))
    campaign = call.engine.create_campaign(
        request.campaign, request.pool, settings, key, vectors, request.weights_from
    )
    return pb.CreateCampaignResponse(campaign=campaign_message(campaign))


@rpc
def get_campaign(call: Call, request: pb.GetCampaignRequest) -> pb.GetCampaignResponse:
    return pb.GetCampaignResponse(campaign=campaign_message(call.engine.campaign(request.campaign)))


@rpc
def list_campaigns(call: Call, request: pb.ListCampaignsRequest) -> pb.ListCampaignsResponse:
    return pb.ListCampaignsResponse(
        campaigns=[campaign_message(c) for c in call.engine.campaigns()]
    )


@rpc
def update_campaign(call: Call, request: pb.UpdateCampaignRequest) -> pb.UpdateCampaignResponse:
    changes = {k: v for k, v in _settings_in(request).items() if k not in _NOT_SETTINGS}
    if "pinned_weights" in changes:
        changes["pinned_weights"] = dict(request.pinned_weights.values)
    if "classes" in changes:
        changes["classes"] = tuple(request.classes.names)
    campaign = call.engine.campaign(request.campaign)
    sent = {**request.class_vectors.values, **request.add_class_vectors}
    rows = class_rows(sent, call.engine.pool_summary(campaign.entry.pool).dim if sent else 0)
    vectors = class_vectors.stored(rows, clear=request.HasField("class_vectors"))
    campaign.update(request_key(request), vectors=vectors, **changes)
    return pb.UpdateCampaignResponse(campaign=campaign_message(campaign))


@rpc
def delete_campaign(call: Call, request: pb.DeleteCampaignRequest) -> pb.DeleteCampaignResponse:
    call.engine.delete_campaign(request.campaign, request_key(request))
    return pb.DeleteCampaignResponse()


@rpc
def diagnose(call: Call, request: DiagnoseRequest) -> DiagnoseResponse:
    found = diagnosis.diagnose(call.engine.campaign(request.campaign), call.check_cancelled)
    return DiagnoseResponse(diagnosis=Diagnosis(**asdict(found)))
