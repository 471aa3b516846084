from contextlib import contextmanager

import pytest

from pickwise_client import PickwiseError
from support.pools import blobs
from support.service import running


@pytest.fixture
def data():
    return blobs((60, 60, 60))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def start(folder, open_store):
    """Starts a server on the test's store and folder, once for each kind of store."""
    return lambda **options: running(folder, open_store(), **options)


@pytest.fixture
def refused():
    @contextmanager
    def expecting(code, cause):
        with pytest.raises(PickwiseError, match=cause) as refusal:
            yield
        assert refusal.value.code == code

    return expecting
