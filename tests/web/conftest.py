import httpx
import pytest

from pickwise.api.dispatch import Dispatcher
from pickwise.api.http_server import HttpServer
from pickwise.api.tokens import Holder, Role, Scope, Tokens
from support.docs import code_blocks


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
    """A second HTTP port, where the token `admin` does anything and `secret` reads campaign c."""
    reader = Holder("reader", Role.READ_ONLY, Scope(campaigns=frozenset({"c"})))
    tokens = Tokens([("secret", reader), ("admin", Holder("admin"))])
    server = HttpServer(Dispatcher(service.engine, tokens), "127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{server.port}"
    server.stop(0)


@pytest.fixture
def examples(service):
    """The guide's code in one language, pointed at the test's server."""

    def examples(language):
        code = "\n".join(code_blocks("docs/integration.md", language))
        code = code.replace("127.0.0.1:50051", service.addresses.grpc)
        return code.replace("127.0.0.1:8051", service.addresses.http)

    return examples
