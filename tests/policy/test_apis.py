"""The hosts and keys that a policy gives the gateway."""

import pytest

from spendgate.setup.backstop import ask_rules
from spendgate.setup.doctor import likely_slips
from spendgate_hook.core.errors import GateError
from spendgate_hook.home import Home
from spendgate_hook.policy.cache import load
from spendgate_hook.pricing.http import key_variables, paid_hosts
from spendgate_hook.pricing.tools import did_you_mean
from support.pricing import charge, policy, priced

ACME = '[apis.acme]\nhosts = ["API.acme.example"]\nkeys = ["ACME_KEY"]\n'


def in_force(tmp_path, text):
    (tmp_path / "policy.toml").write_text(text)
    return load(Home(str(tmp_path)))


def test_the_built_in_hosts_and_a_users_own_are_paid(tmp_path):
    text = ACME + '[servers.b]\nhosts = ["B.example", "localhost", "10.0.0.1", "*.b.example"]'
    loaded = in_force(tmp_path, text)
    hosts = paid_hosts(loaded)
    assert hosts["eu.api.openai.com"] == "openai"
    assert hosts["generativelanguage.googleapis.com"] == "gemini"
    assert hosts["queue.falrun.com"] == hosts["ws.fal.run"] == "fal"
    assert hosts["api.acme.example"] == "acme"
    assert [host for host, profile in hosts.items() if profile == "b"] == ["b.example"]
    assert key_variables(loaded) == key_variables(policy(text))
    assert key_variables(loaded).items() >= {("ACME_KEY", "acme"), ("FAL_KEY", "fal")}


def test_switching_an_api_off_drops_its_hosts_and_keys_but_not_a_server_of_that_name():
    off = policy('profiles_off = ["openai"]\n[servers.openai]\npaid = ["draw"]')
    assert "openai" not in {*paid_hosts(off).values(), *key_variables(off).values()}
    assert off.servers["openai"].paid == ["draw"]
    assert list(likely_slips(off)) == []


def test_an_api_gates_no_server_or_command_and_adds_no_permission_rule():
    line = "curl -d {} https://api.openai.com/v1/images/generations"
    assert charge("mcp__openai__draw", {}) is None
    assert priced("Bash", {"command": line}, policy()) is None
    assert ask_rules(policy(ACME)) == ask_rules(policy('profiles_off = ["openai", "gemini"]'))


@pytest.mark.parametrize(
    "host",
    ["https://a.example", "a.example/v1", "a.example:8443", "*.a.example", "com", "1.2.3.4", ""],
)
def test_a_host_must_be_a_plain_name(host):
    with pytest.raises(GateError, match=r"apis.a.hosts = .*no scheme, path, port or wildcard"):
        policy(f'apis.a.hosts = ["{host}"]')


def test_a_key_pasted_in_place_of_its_variable_is_refused_and_not_repeated():
    with pytest.raises(GateError, match="should name an environment variable") as caught:
        policy('apis.a.keys = ["sk-hush"]')
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        ACME + "[limits",
        '[apis.acme]\nhosts = ["https://api.acme.example:443/v1/a.json"]',
        'apis.acme.hosts = [\n  "x.example",\n  "api.acme.example"\n',
        '[apis.acme]\nhost = "api.acme.example"',
        '[servers.acme]\nresult_hosts = ["cdn.example"]\nhosts = ["api.acme.example"]\noops = 1',
    ],
)
def test_a_broken_policy_still_yields_the_hosts_that_it_meant(tmp_path, text):
    broken = in_force(tmp_path, text)
    hosts = paid_hosts(broken)
    assert broken.error
    assert (hosts["api.acme.example"], hosts["api.openai.com"]) == ("acme", "openai")
    assert hosts.keys() - paid_hosts(policy()).keys() <= {"api.acme.example", "x.example"}


def test_a_grant_can_name_a_services_requests():
    for label in ("openai request", "fal request", "acme request"):
        assert did_you_mean(label, policy(ACME)) is None
    assert did_you_mean("opnai request", policy()) == "openai request"
