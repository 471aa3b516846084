"""The API's methods, by what they do. One that is in no set here is for admins alone."""

from google.protobuf.descriptor_pb2 import MethodOptions

from pickwise_client.v1 import service_pb2

SERVICE = service_pb2.DESCRIPTOR.services_by_name["SelectionService"]

READS = frozenset(
    method.name
    for method in SERVICE.methods
    if method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS
)
ANSWERS = frozenset({"SubmitLabels", "RenewLease", "ReleaseLease"})
SELECTIONS = frozenset({"SelectDisplay", "ReplaceItem", "TriageItems"})
UPLOADS = frozenset({"AddItems", "SubmitPredictions", "SubmitRegions", "SubmitScores"})
STREAMS = frozenset({"StreamItems"})
ANALYSES = frozenset(
    {"SearchItems", "SynthesiseQuery", "ReviewLabels", "Predict", "ListPredictions", "Diagnose"}
    | {"ExportModel", "CompareEmbeddings"}
)
AUDITED = frozenset(
    {"CreatePool", "DeletePool", "CreateCampaign", "UpdateCampaign", "DeleteCampaign"}
    | {"EraseItems", "MapClasses", "SplitClass", "CloneCampaign", "SetAsideItems"}
)
