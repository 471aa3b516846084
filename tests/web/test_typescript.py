"""Run by `make test-typescript`, since these need Node.js and the npm registry."""

import os
import shutil
import subprocess

import pytest

from support.docs import ROOT, code_blocks

pytestmark = pytest.mark.slow
CLIENT = "clients/typescript"


def run(command, folder, **env):
    done = subprocess.run(
        ["bash", "-ec", command], cwd=folder, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A fresh checkout, and a project with the client installed by the guide's commands."""
    checkout, project = map(tmp_path_factory.mktemp, ("checkout", "project"))
    built = shutil.ignore_patterns("node_modules", "dist", "build")
    for part in (CLIENT, "proto"):
        shutil.copytree(ROOT / part, checkout / part, ignore=built)
    (project / "package.json").write_text('{"type": "module"}')
    run(code_blocks("docs/integration.md", "bash")[0], project, CHECKOUT=str(checkout))
    return checkout / CLIENT, project


def test_the_generated_code_is_current(folders):
    run(f"npm run generate && diff -r src/gen '{ROOT / CLIENT}/src/gen'", folders[0])


def test_the_client_passes_its_tests_against_a_server_with_tokens(folders, locked, client):
    run("npm test", folders[0], PICKWISE_URL=f"http://{locked}", PICKWISE_TOKEN="admin")
    assert client.get_pool("wide").size == 600


def test_the_guides_example_compiles_labels_and_predicts(folders, examples, service):
    package, project = folders
    (project / "example.ts").write_text(examples("ts"))
    (sequel,) = code_blocks(f"{CLIENT}/README.md", "ts")
    (project / "sequel.ts").write_text(sequel.replace("127.0.0.1:8051", service.addresses.http))
    tsc = f"'{package}/node_modules/.bin/tsc' --strict --module nodenext --target es2022"
    tsc += f" --typeRoots '{package}/node_modules/@types' --types node"
    printed = run(f"{tsc} example.ts sequel.ts && node example.js && node sequel.js", project)
    assert printed.splitlines() == [
        "30 labels",
        "[ 'cat', 'dog' ]",
        "[ 'furry' ] [ 'barks', 'furry' ]",
        "feline",
    ]


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (ROOT / CLIENT / "package-lock.json").read_text()
