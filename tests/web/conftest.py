import httpx
import pytest

from pickwise.api.dispatch import Dispatcher
from pickwise.api.http_server import HttpServer
from pickwise.api.tokens import Holder, Role, Scope, Tokens


@pytest.fixture
def http(service):
    # No certificates are loaded, which saves most of a test's time.
    with httpx.Client(
        base_url=f"http://{service.addresses.http}", verify=False, timeout=60
    ) as http:
        yield http


@pytest.fixture
def post(http):
    def post(method, fields=None, **options):
        headers = {"content-type": "application/json"} | options.pop("headers", {})
        path = f"/pickwise.v1.SelectionService/{method}"
        return http.post(path, json=fields, headers=headers, **options)

    return post


@pytest.fixture
def locked(service):
    """A second HTTP port, on which the token `secret` may read the campaign `c` and no other."""
    reader = Holder("reader", Role.READ_ONLY, Scope(campaigns=frozenset({"c"})))
    server = HttpServer(Dispatcher(service.engine, Tokens([("secret", reader)])), "127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{server.port}"
    server.stop(0)
