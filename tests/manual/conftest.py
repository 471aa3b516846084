import pytest

import pickwise
from support.docs import code_blocks

CONNECT = 'Client("127.0.0.1:50051")'


@pytest.fixture(params=["grpc", "local"])
def run_examples(request):
    """Runs a page's Python in order over each transport, and returns the names that it defines."""
    names, connect = {"local": pickwise.local}, "local()"
    if request.param == "grpc":
        connect = f"Client({request.getfixturevalue('service').addresses.grpc!r})"

    def run(page):
        examples = "\n".join(code_blocks(page, "python"))
        assert CONNECT in examples
        exec(examples.replace(CONNECT, connect), names)
        return names

    yield run
    names["client"].close()
