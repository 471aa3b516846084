"""The model that answers Predict, as a file that runs without Pickwise."""

import json
from typing import Any

from pickwise.analysis.predicting import view_and_model
from pickwise.campaign.campaign import Campaign
from pickwise.models.export.writing import to_onnx
from pickwise.store.events.pool_pb2 import ModelStated
from pickwise.threads import CancelCheck, never_cancelled


def export_model(
    campaign: Campaign,
    embedder: ModelStated | None,
    by_frequency: bool = True,
    check_cancelled: CancelCheck = never_cancelled,
) -> bytes:
    """`embedder` made the pool's vectors."""
    view, model = view_and_model(campaign, by_frequency, check_cancelled)
    pool = view.pool.entry
    facts: dict[str, Any] = {
        "campaign": campaign.entry.name,
        "task": campaign.task.name,
        **model.metadata,
        "labels": len(view.training.labels),
        "geometry": pool.geometry,
        "columns": list(pool.columns),
    }
    if embedder is not None:
        facts["embedding_model"] = embedder.name
        facts["embedding_input"] = "images" if embedder.images else "texts"
        if embedder.HasField("prompt"):
            facts["embedding_prompt"] = embedder.prompt
    metadata = {
        name: fact if isinstance(fact, str) else json.dumps(fact, ensure_ascii=False)
        for name, fact in facts.items()
    }
    return to_onnx(lambda raw: model.results(model.outputs(raw)), pool.dim, metadata)
