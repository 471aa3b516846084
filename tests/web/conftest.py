import httpx
import pytest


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
