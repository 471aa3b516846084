from pickwise_client.changes import ChangeCalls
from pickwise_client.displays import DisplayCalls
from pickwise_client.labels import LabelCalls
from pickwise_client.models import ModelCalls
from pickwise_client.outputs import OutputCalls
from pickwise_client.pools import PoolCalls
from pickwise_client.predictions import PredictionCalls


class Client(
    PoolCalls, PredictionCalls, DisplayCalls, LabelCalls, OutputCalls, ChangeCalls, ModelCalls
):
    """Calls a Pickwise server. Every refusal is a PickwiseError. Threads can share one client."""
