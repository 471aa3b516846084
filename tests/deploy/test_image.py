"""What can be checked of the Dockerfile without a Docker engine."""

import re
import shutil
import sys
import zipfile

import pytest

from support.deployment import DEPLOY, SETTINGS, output_of
from support.docs import ROOT

pytestmark = pytest.mark.slow

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


def test_the_copied_files_build_a_wheel_with_every_file_of_the_service(tmp_path):
    source, allowed = tmp_path / "source", (DEPLOY / "Dockerfile.dockerignore").read_text().split()
    source.mkdir()
    for line in re.findall(r"^COPY (?!--from)(.+)", DOCKERFILE, re.MULTILINE):
        *names, target = line.split()
        for name in names:
            assert f"!{name}" in allowed
            copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
            copy(ROOT / name, source / target)
    output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    for top in (ROOT / "service", ROOT / "plugins"):
        files = (path for path in top.rglob("*.*") if "__pycache__" not in path.parts)
        assert {str(path.relative_to(top)) for path in files} <= packed
    assert "pickwise_client/client.py" in packed


def test_the_image_sets_only_known_settings_and_no_token_and_is_not_root():
    assert set(re.findall(r"\bPICKWISE_\w+", DOCKERFILE)) <= SETTINGS - {"PICKWISE_TOKEN"}
    assert re.findall(r"^USER (.+)", DOCKERFILE, re.MULTILINE) == ["10001:10001"]
