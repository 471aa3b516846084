"""The Python client for Pickwise."""

from pickwise_client.arguments import Between, NoLabel, Prior, Strategy, TermChoice
from pickwise_client.client import Client
from pickwise_client.errors import PickwiseError
from pickwise_client.reports import Diagnosis, Review
from pickwise_client.results import (
    Display,
    Items,
    ListedDisplay,
    Prediction,
    Query,
    ReviewItem,
    Triage,
)
from pickwise_client.v1.pools_pb2 import EmbeddingModel
from pickwise_client.values import label_value, predicted_labels

SKIP, WITHDRAW, REJECT, UNAVAILABLE = (
    NoLabel.SKIP,
    NoLabel.WITHDRAW,
    NoLabel.REJECT,
    NoLabel.UNAVAILABLE,
)

__all__ = [
    "REJECT",
    "SKIP",
    "UNAVAILABLE",
    "WITHDRAW",
    "Between",
    "Client",
    "Diagnosis",
    "Display",
    "EmbeddingModel",
    "Items",
    "ListedDisplay",
    "NoLabel",
    "PickwiseError",
    "Prediction",
    "Prior",
    "Query",
    "Review",
    "ReviewItem",
    "Strategy",
    "TermChoice",
    "Triage",
    "label_value",
    "predicted_labels",
]
