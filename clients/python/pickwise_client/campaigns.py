"""The calls that manage and inspect campaigns."""

from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from pickwise_client.arguments import Strategy, strategy_message, texts, vectors_by_class
from pickwise_client.connection import Connection, fresh_id
from pickwise_client.errors import refusing
from pickwise_client.reports import Diagnosis
from pickwise_client.v1 import campaigns_pb2 as pb
from pickwise_client.v1.diagnosis_pb2 import DiagnoseRequest, DiagnoseResponse


def _strategy_field(strategy: str | Strategy) -> dict[str, Any]:
    if isinstance(strategy, str):
        return {"strategy": strategy}
    return {"custom_strategy": strategy_message(strategy)}


class CampaignCalls(Connection):
    @refusing
    def create_campaign(
        self,
        name: str,
        pool: str,
        strategy: str | Strategy = "auto",
        seed: int = 0,
        *,
        task: str = "class",
        classes: Iterable[str] = (),
        labels_per_item: int = 1,
        budget: int = 0,
        cost_budget: float = 0.0,
        display_cost: float = 0.0,
        item_cost: float = 1.0,
        audit_share: float = 0.0,
        pinned_weights: Mapping[str, float] | None = None,
        class_vectors: Mapping[str, ArrayLike] | None = None,
        weights_from: str | None = None,
    ) -> pb.Campaign:
        """`task` is "class", "tags", "number" or "regions".

        A budget of 0 is no limit. With `classes`, any other class is refused. `class_vectors`
        has an example vector, or a row for each of several, for any of the classes.
        `weights_from` names a campaign whose learned weights this one starts from.
        """
        settings = pb.Settings(
            task=None if task == "class" else task,
            **_strategy_field(strategy),
            seed=seed,
            classes=texts(classes, "classes"),
            labels_per_item=labels_per_item,
            budget=budget,
            cost_budget=cost_budget,
            display_cost=display_cost,
            item_cost=item_cost,
            audit_share=audit_share,
            pinned_weights=pinned_weights,
        )
        request = pb.CreateCampaignRequest(
            campaign=name,
            pool=pool,
            settings=settings,
            class_vectors=vectors_by_class(class_vectors),
            weights_from=weights_from,
            request_id=fresh_id(),
        )
        return self._call(pb.CreateCampaignResponse, request).campaign

    @refusing
    def get_campaign(self, name: str) -> pb.Campaign:
        return self._call(pb.GetCampaignResponse, pb.GetCampaignRequest(campaign=name)).campaign

    def list_campaigns(self) -> list[pb.Campaign]:
        return list(self._call(pb.ListCampaignsResponse, pb.ListCampaignsRequest()).campaigns)

    @refusing
    def update_campaign(
        self,
        name: str,
        *,
        strategy: str | Strategy | None = None,
        budget: int | None = None,
        cost_budget: float | None = None,
        pinned_weights: Mapping[str, float] | None = None,
        classes: Iterable[str] | None = None,
        add_classes: Iterable[str] = (),
        audit_share: float | None = None,
        class_vectors: Mapping[str, ArrayLike] | None = None,
        add_class_vectors: Mapping[str, ArrayLike] | None = None,
    ) -> pb.Campaign:
        """Changes what is given. 0 lifts a budget; empty pins or classes remove the old ones.

        `class_vectors` replaces those of every class, so an empty one removes them all.
        `add_class_vectors` replaces those of its classes alone, and no rows remove a class's own.
        """
        vectors = pb.ClassVectors(values=vectors_by_class(class_vectors))
        request = pb.UpdateCampaignRequest(
            campaign=name,
            budget=budget,
            cost_budget=cost_budget,
            pinned_weights=None if pinned_weights is None else pb.Weights(values=pinned_weights),
            classes=None if classes is None else pb.ClassList(names=texts(classes, "classes")),
            add_classes=texts(add_classes, "add_classes"),
            audit_share=audit_share,
            class_vectors=None if class_vectors is None else vectors,
            add_class_vectors=vectors_by_class(add_class_vectors),
            **({} if strategy is None else _strategy_field(strategy)),
            request_id=fresh_id(),
        )
        return self._call(pb.UpdateCampaignResponse, request).campaign

    @refusing
    def delete_campaign(self, name: str) -> None:
        self._call(
            pb.DeleteCampaignResponse,
            pb.DeleteCampaignRequest(campaign=name, request_id=fresh_id()),
        )

    @refusing
    def diagnose(self, campaign: str) -> Diagnosis:
        """How learning is going, and whether to stop."""
        reply = self._call(DiagnoseResponse, DiagnoseRequest(campaign=campaign))
        return Diagnosis.of(reply.diagnosis)
