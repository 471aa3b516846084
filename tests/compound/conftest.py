import pytest

from support.service import running


@pytest.fixture(params=["small-pool", "large-pool"])
def either(request, tmp_path):
    """A client, once of a server that scores every item and once of one that uses cells."""
    options = {"exact_items": 0} if request.param == "large-pool" else {}
    with running(tmp_path / "data", **options) as service:
        yield service.client
