"""Tokens and addresses."""

import logging

import pytest
from click.testing import CliRunner

from pickwise.cli.main import main
from pickwise_client.label_studio import Studio
from support.processes import free_port


@pytest.fixture
def command(service):
    def command(url, *flags, token=None):
        arguments = ["label-studio", "c", "--server", service.addresses.grpc, "--once", *flags]
        settings = {"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": token}
        return CliRunner().invoke(main, arguments, env=settings)

    return command


def test_both_kinds_of_token_work_and_neither_is_shown(
    texts, command, site, people, tmp_path, caplog
):
    texts()
    caplog.set_level(logging.DEBUG)
    token = site.personal_token
    (tmp_path / "token").write_text(f"\ufeff{token}\r\n", encoding="utf-8")
    personal = command(site.url, "--token-file", str(tmp_path / "token"))
    legacy = command(f"{site.url}/", token=site.token)
    (project,) = people.projects()
    link = f"Label at {site.url}/projects/{project['id']}/data"
    assert personal.output == legacy.output == f"{link}\nLabels: 0. Tasks waiting: 20.\n"
    assert token not in caplog.text
    assert site.token not in caplog.text


def test_an_access_token_is_kept_until_it_runs_out(fake):
    with Studio(fake.url, fake.personal_token) as studio:
        for _ in range(2):
            fake.access_tokens.clear()
            assert list(studio.projects()) == list(studio.projects()) == []
            assert len(fake.access_tokens) == 1


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        ("hidden", "refused the token"),
        ("hidden.hidden.hidden", "refused the token"),
        ("hidden\nhidden", "one word"),
        (None, "Set LABEL_STUDIO_API_KEY"),
    ],
)
def test_a_bad_token_is_refused_without_being_shown(texts, command, site, token, cause):
    texts()
    result = command(site.url, token=token)
    assert result.exit_code
    assert cause in result.output
    assert "hidden" not in result.output


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("127.0.0.1:{port}", "must look like"),
        ("http://me:hidden@127.0.0.1:{port}", "must look like"),
        ("http://127.0.0.1:{port}", "is unavailable"),
    ],
)
def test_a_bad_address_is_named_as_the_cause(texts, command, url, cause):
    texts()
    result = command(url.format(port=free_port()), token="token")
    assert result.exit_code == 1
    assert cause in result.output
    assert "hidden" not in result.output
