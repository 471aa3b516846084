"""The calls for when a campaign's classes or embeddings change."""

from collections.abc import Iterable, Mapping

from pickwise_client.arguments import texts
from pickwise_client.connection import Connection, fresh_id
from pickwise_client.errors import refusing
from pickwise_client.v1 import changes_pb2 as pb
from pickwise_client.v1.campaigns_pb2 import Campaign


class ChangeCalls(Connection):
    @refusing
    def map_classes(
        self, campaign: str, names: Mapping[str, str], *, request_id: str | None = None
    ) -> Campaign:
        """Gives each old name its new one, all at once. Classes that share a name are merged."""
        request = pb.MapClassesRequest(
            campaign=campaign, names=names, request_id=fresh_id(request_id)
        )
        return self._call(pb.MapClassesResponse, request).campaign

    @refusing
    def split_class(
        self, campaign: str, name: str, into: Iterable[str], *, request_id: str | None = None
    ) -> int:
        """Queues the class's items for new labels, and returns how many they are.

        Their old labels stay in the history. The class may be one of `into`.
        """
        request = pb.SplitClassRequest(
            campaign=campaign,
            class_name=name,
            into=texts(into, "into"),
            request_id=fresh_id(request_id),
        )
        return self._call(pb.SplitClassResponse, request).requeued

    @refusing
    def clone_campaign(
        self, source: str, name: str, pool: str | None = None, *, request_id: str | None = None
    ) -> pb.CloneCampaignResponse:
        """Copies a campaign to `pool`, or to its own. Items are matched by id.

        The reply has the new `campaign`, the `missing_ids` and what else was `left_behind`.
        """
        request = pb.CloneCampaignRequest(
            source=source, campaign=name, pool=pool, request_id=fresh_id(request_id)
        )
        return self._call(pb.CloneCampaignResponse, request)

    @refusing
    def compare_embeddings(
        self, campaign: str, pools: Iterable[str]
    ) -> pb.CompareEmbeddingsResponse:
        """How well the labels can be learned from the campaign's own pool and from each of these.

        The reply has the `scores`, the best first, and a `verdict`.
        """
        request = pb.CompareEmbeddingsRequest(campaign=campaign, pools=texts(pools, "pools"))
        return self._call(pb.CompareEmbeddingsResponse, request)
