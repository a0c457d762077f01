"""Whatever is not a paid host's is tunnelled untouched, the way that it went before."""

import json

import pytest
import trustme
from cryptography import x509

from spendgate.gateway.routes import exempts
from spendgate_hook.policy.compiler import compile_policy
from spendgate_hook.pricing.http import paid_hosts
from support.network import OWN_PROXY
from support.requests import APPROVE_ALL, IMAGES, curl

PAGE = "https://code.test/page"


def test_only_paid_hosts_meet_our_certificate(network, session):
    only_public = ["--cacert", str(network.roots), "--capath", "/nonexistent"]
    assert session.run(curl(PAGE, {}, *only_public)).endswith(" 200")
    assert "certificate" in session.run(
        curl("https://api.openai.com/v1/models", None, *only_public)
    )
    assert [request["host"] for request in network.received()] == ["code.test"]


def test_the_authority_is_for_the_paid_hosts_alone_and_its_key_is_gone(world, session):
    session.run("true")
    folder = world.home / "gateway"
    text = json.loads((folder / "certificate.json").read_text())["authority"]
    authority = x509.load_pem_x509_certificate(text.encode())
    limits = authority.extensions.get_extension_for_class(x509.NameConstraints)
    allowed = {name.value for name in limits.value.permitted_subtrees}
    assert limits.critical
    assert allowed == {*paid_hosts(compile_policy(b"", "")), "gateway.spendgate.invalid"}
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert [path.name for path in files if "PRIVATE KEY" in path.read_text()] == ["server.pem"]
    server = x509.load_pem_x509_certificate((folder / "server.pem").read_bytes())
    assert server.public_key() != authority.public_key()
    assert {path.stat().st_mode & 0o077 for path in [folder, *files]} == {0}


def test_a_client_that_rejects_the_certificate_is_reported_once(world, network, session):
    line = curl(IMAGES, {}, "--cacert", str(network.roots), "--capath", "/nonexistent")
    session.run(f"{line}; {line}; {curl('https://api.openai.com/v1/models', None)}")
    (told,) = [e["text"] for e in world.json("log", "--events") if e["kind"] == "gateway_fault"]
    assert "refused the gateway's certificate for api.openai.com" in told
    assert '"openai" to profiles_off' in told


def test_a_paid_host_that_the_user_does_not_trust_gets_no_request(world, network, session):
    world.policy(APPROVE_ALL)
    other = world.root / "other.pem"
    trustme.CA().cert_pem.write_to_path(other)
    assert "not trusted" in session.run(curl(), **dict.fromkeys(network.trust, str(other)))
    assert network.received() == []


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy", "ALL_PROXY"])
def test_everything_goes_on_through_the_users_own_proxy(world, network, session, variable):
    world.policy(APPROVE_ALL)
    said = session.run(f"{curl(PAGE, None)}; {curl()}", **{variable: OWN_PROXY})
    assert said.count(" 200") == 2
    assert network.tunnelled() == ["code.test:443", "api.openai.com:443"]
    assert len(world.json("log")) == 1


@pytest.mark.parametrize("exempt", ["*", ".com,code.test", "api.openai.com, .test"])
def test_no_proxy_skips_the_users_proxy_but_not_the_gateway(world, network, session, exempt):
    world.policy(APPROVE_ALL)
    said = session.run(f"{curl(PAGE, None)}; {curl()}", HTTPS_PROXY=OWN_PROXY, NO_PROXY=exempt)
    assert said.count(" 200") == 2
    assert network.tunnelled() == []
    assert len(world.json("log")) == 1


@pytest.mark.parametrize(
    ("entry", "host", "is_exempt"),
    [
        ("corp.test", "git.corp.test", True),
        ("*.corp.test", "git.corp.test", True),
        ("corp.test:443", "corp.test", True),
        ("corp.test:8443", "corp.test", False),
        ("corp.test", "megacorp.test", False),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("10.0.0.0/8", "11.1.2.3", False),
    ],
)
def test_no_proxy_is_read_as_clients_read_it(entry, host, is_exempt):
    assert exempts(entry, host) is is_exempt


def test_a_wrong_password_for_the_users_proxy_is_named_and_not_shown(session):
    said = session.run(curl(PAGE, None, "-i"), HTTPS_PROXY="http://me:wr0ng@127.0.0.1:3128")
    assert "through your own proxy: 407" in said
    assert "wr0ng" not in said


@pytest.mark.parametrize("login", ["", "1.s.1-1:guess@", "nonsense@"])
def test_nobody_without_the_token_can_use_it(network, session, login):
    session.run("true")
    address = f"127.0.0.1:{session.gateway()['port']}"
    for url in (PAGE, IMAGES, "http://code.test:443/"):
        assert "407" in session.run(curl(url, {}, "-x", f"http://{login}{address}"))
    assert "407" in session.run(curl(f"http://{address}/1.s.1-1/guess/code.test/page", None))
    assert network.received() == []


def test_the_token_is_in_no_command_line(world, session):
    line = session.run("cat /proc/$$/cmdline")
    assert "gateway/sessions" in line
    assert (world.home / "gateway/token").read_text() not in line


def test_the_users_own_browser_needs_no_password_for_ordinary_hosts(network, session):
    session.run("true")
    browser = ["-x", f"http://127.0.0.1:{session.gateway()['port']}", "-A", "Mozilla/5.0"]
    assert session.run(curl(PAGE, None, *browser)).endswith(" 200")
    assert "407" in session.run(curl(IMAGES, {}, *browser))
    if session.run("id -u") == "0\n":  # only root can be someone else
        other_user = f"setpriv --reuid 65534 {curl(PAGE, None, '-k', *browser)}"
        assert "407" in session.run(f"cd /; env -u SSL_CERT_FILE {other_user}")
    assert len(network.received()) == 1
