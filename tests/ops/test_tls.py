import ssl
from types import SimpleNamespace

import httpx
import pytest
import trustme

from pickwise.api.tls import Tls
from pickwise.errors import InvalidError
from pickwise_client import Client, PickwiseError
from support.operations import http, operated, refused


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder, ours, other = tmp_path_factory.mktemp("pem"), trustme.CA(), trustme.CA()
    blobs = {"ca": ours.cert_pem, "other_ca": other.cert_pem}
    for name, issued in (
        ("server", ours.issue_cert("127.0.0.1")),
        ("client", ours.issue_cert("client.example")),
        ("stranger", other.issue_cert("client.example")),
    ):
        blobs |= {name: issued.cert_chain_pems[0], f"{name}_key": issued.private_key_pem}
    for name, blob in blobs.items():
        blob.write_to_path(folder / name)
    return SimpleNamespace(**{name: folder / name for name in blobs})


def is_served(service, ca, cert=None, key=None):
    """Over gRPC and over HTTP. With no `ca`, in plain text."""
    with Client(
        service.addresses.grpc, retry_seconds=0, tls_ca=ca, tls_cert=cert, tls_key=key
    ) as client:
        try:
            over_grpc = client.list_pools() == []
        except PickwiseError:
            over_grpc = False
    context = ca and ssl.create_default_context(cafile=ca)
    if cert:
        context.load_cert_chain(cert, key)
    try:
        return over_grpc, http(
            service.addresses.http, "/metrics", verify=context or False
        ).is_success
    except httpx.TransportError:
        return over_grpc, False


def test_with_tls_both_ports_serve_only_callers_that_use_it(tmp_path, pem):
    with operated(tmp_path, tls=Tls(pem.server, pem.server_key)) as service:
        assert is_served(service, pem.ca) == (True, True)
        assert is_served(service, None) == (False, False)
        assert is_served(service, pem.other_ca) == (False, False)


def test_with_mutual_tls_both_ports_need_a_certificate_from_the_authority(tmp_path, pem):
    with operated(tmp_path, tls=Tls(pem.server, pem.server_key, pem.ca)) as service:
        assert is_served(service, pem.ca, pem.client, pem.client_key) == (True, True)
        assert is_served(service, pem.ca) == (False, False)
        assert is_served(service, pem.ca, pem.stranger, pem.stranger_key) == (False, False)


def test_files_that_do_not_fit_are_named_at_start(tmp_path, pem):
    for tls, named in (
        (Tls(pem.server, pem.client_key), "client_key must be a PEM certificate and its"),
        (Tls(pem.server, pem.server_key, pem.server_key), "server_key must be a PEM certificate:"),
    ):
        with pytest.raises(InvalidError, match=named), operated(tmp_path, tls=tls):
            pass


def test_the_client_names_a_missing_file_or_key(tmp_path, pem):
    with refused("INVALID_ARGUMENT", "cannot read .*absent"):
        Client(tls_ca=tmp_path / "absent")
    with refused("INVALID_ARGUMENT", "go together"):
        Client(tls_cert=pem.client)
