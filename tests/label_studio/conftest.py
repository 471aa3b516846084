from contextlib import closing

import pytest

from pickwise_client.label_studio import Connector, Studio
from support.fake_studio import FakeStudio
from support.pools import begin, blobs
from support.studio import People, RealStudio
from support.studio_screen import signed_in


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    with RealStudio(tmp_path_factory.mktemp("label-studio")) as studio:
        yield studio


@pytest.fixture(scope="module")
def page(real):
    with signed_in(real, "login", real.email) as page:
        yield page


@pytest.fixture
def fake():
    with FakeStudio() as studio:
        yield studio


@pytest.fixture(params=["fake", pytest.param("real", marks=pytest.mark.slow)])
def site(request):
    """Each test of the fake is also one of the real thing, which keeps the fake honest."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def people(site):
    people = People(site)
    with closing(people.http):
        yield people
        people.delete_projects()


@pytest.fixture
def studio(site, people):
    with Studio(site.url, site.token) as studio:
        yield studio


@pytest.fixture
def lines():
    """What the connector has reported."""
    return []


@pytest.fixture
def connect(client, studio, clock, lines):
    """Starts a connector on the campaign "c", and makes its first pass."""

    def connect(queue=4, **options):
        options = {"studio": studio, "campaign": "c"} | options
        connector = Connector(client, queue=queue, report=lines.append, clock=clock, **options)
        connector.sync()
        return connector

    return connect


@pytest.fixture
def texts(client):
    """Starts the campaign "c" on items whose text is "about ID"."""

    def texts(sizes=(10, 10, 10), classes=("0", "1", "2"), **settings):
        data = blobs(sizes)
        attributes = {"text": [f"about {item}" for item in data.ids]}
        begin(client, data, attributes=attributes, classes=classes, **settings)
        return data

    return texts
