"""What a token's role and scope allow."""

from typing import Any

from pickwise.api.methods import ANSWERS, READS, SELECTIONS, SERVICE
from pickwise.api.tokens import Holder, Role, Scope
from pickwise.engine.catalog import Catalog
from pickwise.errors import ServiceError

_LABELLING = READS | ANSWERS | (SELECTIONS - {"TriageItems"})  # triage adds items
_REVIEWING = {"SubmitLabels": "final", "SelectDisplay": "review"}  # the field that asks for it
_ALLOWED = {
    Role.ADMIN: frozenset(SERVICE.methods_by_name),
    Role.REVIEWER: _LABELLING,
    Role.LABELLER: _LABELLING,
    Role.READ_ONLY: READS,
    Role.METRICS: frozenset(),
}


class DeniedError(ServiceError):
    status = "PERMISSION_DENIED"


def check_role(holder: Holder, method: str) -> None:
    if method not in _ALLOWED[holder.role]:
        raise DeniedError(f"a token with the role {holder.role} cannot call {method}")


def check_request(holder: Holder, method: str, request: Any) -> None:
    """What the role allows once the request has been read."""
    field = _REVIEWING.get(method)
    if field and getattr(request, field) and holder.role not in (Role.ADMIN, Role.REVIEWER):
        raise DeniedError(
            f"a token with the role {holder.role} cannot call {method} with {field}, which takes"
            f" the role {Role.REVIEWER}"
        )


def check_metrics(holder: Holder) -> None:
    if holder.scope is not None:
        raise DeniedError("the metrics cover every campaign, so they need a token with no scope")


class Fence:
    """A scope's pools come with their campaigns. Its campaigns come with reading their pools."""

    def __init__(self, scope: Scope, catalog: Catalog) -> None:
        self._scope, self._catalog = scope, catalog

    def checked(self, method: str, request: Any) -> Any:
        self._catalog.journal.refresh()
        fields, scope = request.DESCRIPTOR.fields_by_name, self._scope
        if method == "CloneCampaign":
            self._check_clone(request.source, request.pool)
        elif "pool" in fields:  # CreateCampaign too, or it would open the way to any pool
            if request.pool not in (self._readable_pools() if method in READS else scope.pools):
                raise _outside(method, "pool", request.pool)
            if (source := getattr(request, "weights_from", "")) and not self._reaches(source):
                raise _outside("reading weights", "campaign", source)
        elif "campaign" in fields:
            if not self._reaches(request.campaign, by_name=method != "TriageItems"):
                raise _outside(method, "campaign", request.campaign)
            for pool in request.pools if method == "CompareEmbeddings" else ():
                if pool not in self._readable_pools():
                    raise _outside(method, "pool", pool)
        elif method not in ("ListPools", "ListCampaigns"):
            raise DeniedError(f"{method} needs a token with no scope")
        return request

    def narrowed(self, method: str, response: Any) -> Any:
        scope = self._scope
        if method == "ListPools":
            readable = self._readable_pools()
            return type(response)(pools=[pool for pool in response.pools if pool.name in readable])
        if method == "ListCampaigns":
            return type(response)(
                campaigns=[
                    campaign
                    for campaign in response.campaigns
                    if campaign.name in scope.campaigns or campaign.pool in scope.pools
                ]
            )
        return response

    def _check_clone(self, source: str, pool: str) -> None:
        """It reads the source, and creates a campaign on the pool."""
        if not self._reaches(source):
            raise _outside("CloneCampaign", "campaign", source)
        if (pool := pool or self._catalog.campaign(source).pool) not in self._scope.pools:
            raise _outside("CloneCampaign", "pool", pool)

    def _reaches(self, campaign: str, by_name: bool = True) -> bool:
        scope = self._scope
        if by_name and campaign in scope.campaigns:
            return True
        return bool(scope.pools) and self._catalog.campaign(campaign).pool in scope.pools

    def _readable_pools(self) -> frozenset[str]:
        entries = map(self._catalog.campaigns.get, self._scope.campaigns)
        return self._scope.pools | {entry.pool for entry in entries if entry is not None}


def _outside(method: str, kind: str, name: str) -> DeniedError:
    return DeniedError(f"the token's scope does not allow {method} on {kind} {name[:256]!r}")
