"""Keeps a Label Studio project and a campaign in step."""

from pickwise_client.label_studio.api import Studio, StudioError
from pickwise_client.label_studio.connector import Connector

__all__ = ["Connector", "Studio", "StudioError"]
