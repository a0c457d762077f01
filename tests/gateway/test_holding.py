"""A paid request waits on the wire, and is a call like any other."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from support.requests import APPROVE_ALL, IMAGE, IMAGES, KEY, bodies, curl
from support.world import until

CHAT = "https://api.openai.com/v1/chat/completions"


def test_a_request_is_sent_only_once_it_is_approved(world, network, session):
    command = session.start(curl(Authorization=f"Bearer {KEY}"))
    (card,) = session.waiting()
    assert network.received() == []
    assert card["tool"] == "POST api.openai.com/v1/images/generations"
    assert (card["arguments"], card["reserved_usd"]) == (IMAGE, 0.211)
    assert (card["session_id"], card["project"]) == (session.name, str(world.project))
    world.ok("approve", card["id"])
    assert command.output().endswith(" 200")
    assert bodies(network) == [IMAGE]
    assert network.posts()[0]["headers"]["authorization"] == f"Bearer {KEY}"
    assert [call["outcome"] for call in world.json("log")] == ["approved"]
    world.ok("verify")


def test_a_denial_is_a_402_in_our_words(world, network, session):
    command = session.start(curl(IMAGES, IMAGE, "-i", "--suppress-connect-headers"))
    world.ok("deny", session.waiting()[0]["id"], "--reason", "too dear")
    head, _, body = command.output().removesuffix(" 402").partition("\n\n")
    said = json.loads(body)
    assert said["error"]["message"] == said["detail"] == said["message"]
    assert "too dear" in said["message"]
    assert "too dear" in head.splitlines()[0]
    assert network.received() == []


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("timeout_s = 1", "timed out"),
        ("limits.session_calls = 0", "over a limit"),
        ("limits.call_usd = 0.2", "at most $0.20"),
        ('when_no_console = "ask"', "no console"),
        ("timeout_s = [", "policy is broken"),
    ],
)
def test_the_rules_hold_for_requests(world, network, session, policy, words):
    session.run("true")
    world.policy(policy)
    said = session.run(curl())
    assert words in said
    assert said.endswith(" 402")
    assert network.received() == []


def test_a_pause_ends_the_requests_that_wait(world, network, session):
    command = session.start(curl())
    session.waiting()
    world.ok("pause")
    assert "paused" in command.output()
    assert network.received() == []


@pytest.mark.parametrize("fault", ["locked", "missing"])
def test_a_ledger_fault_stops_paid_requests_and_no_others(world, network, session, fault):
    world.policy(APPROVE_ALL)
    session.run("true")
    with closing(sqlite3.connect(world.home / "ledger.db")) as other:
        if fault == "locked":
            other.execute("BEGIN IMMEDIATE")
        else:
            os.remove(world.home / "ledger.db")
        assert f"is {fault}" in session.run(curl())
        assert network.received() == []
        assert session.run(curl(CHAT, {"model": "gpt-5", "messages": []})).endswith(" 200")


def test_an_edit_is_what_is_sent_and_masked_values_survive_it(world, network, session):
    asked = {**IMAGE, "n": 4, "extra": {"api_key": KEY, "style": "plain"}}
    command = session.start(curl(IMAGES, asked))
    world.ok("approve", session.waiting()[0]["id"], "--set", "n=1", "--set", "extra.style=bold")
    assert command.output().endswith(" 200")
    assert bodies(network) == [{**IMAGE, "n": 1, "extra": {"api_key": KEY, "style": "bold"}}]
    (call,) = world.json("log")
    assert (call["reserved_usd"], call["flag"]) == (0.211, None)


def test_an_edit_inside_a_masked_text_sends_nothing(world, network, session):
    command = session.start(curl(IMAGES, {**IMAGE, "prompt": f"a cat, token={KEY}"}))
    (card,) = session.waiting()
    world.ok("approve", card["id"], "--set", f"prompt=big {card['arguments']['prompt']}")
    assert "masked" in command.output()
    assert network.received() == []
    until(lambda: world.json("log")[0]["outcome"] == "denied")


def test_a_form_shows_its_fields_and_is_sent_as_it_came(world, network, session):
    (world.project / "cat.png").write_bytes(os.urandom(3 * 2**20))
    form = ["-F", "model=gpt-image-2", "-F", "prompt=add a hat", "-F", "image[]=@cat.png"]
    command = session.start(curl("https://api.openai.com/v1/images/edits", None, *form))
    (card,) = session.waiting()
    assert card["arguments"]["prompt"] == "add a hat"
    assert card["arguments"]["image[]"].startswith("[file cat.png, 3145728 bytes")
    assert "JSON" in world.fails("approve", card["id"], "--set", "prompt=other")
    world.ok("approve", card["id"])
    assert command.output().endswith(" 200")
    assert network.posts()[0]["size"] > 3 * 2**20


def test_keys_headers_and_query_strings_are_kept_nowhere(world, network, session):
    secrets = {"query": "plainwordinquery", "header": "plainwordinheader", "body": KEY}

    def kept():
        files = [path for path in world.home.rglob("*") if path.is_file()]
        stored = b"".join(path.read_bytes() for path in files)
        return [place for place, secret in secrets.items() if secret.encode() in stored]

    url = f"{IMAGES}?ref={secrets['query']}"
    line = curl(url, {**IMAGE, "api_key": KEY}, X_Custom=secrets["header"])
    command = session.start(line, OPENAI_API_KEY=KEY)
    (card,) = session.waiting()
    assert kept() == []
    world.ok("approve", card["id"])
    command.output()
    assert kept() == []
    assert secrets["query"] in network.posts()[0]["path"]


@pytest.mark.parametrize(
    "line",
    [
        curl("https://api.openai.com/v1/brand-new", {}),
        curl("https://API.OpenAI.com./v1/images/generations"),
        curl("https://api.openai.com/v1/files/../images/generations", IMAGE, "--path-as-is"),
        curl("https://fal.run/fal-ai/flux/dev?prompt=cat", None),
        curl(CHAT, {"model": "gpt-5", "modalities": ["text", "audio"]}),
        curl(CHAT, {"model": "gpt-5"}, Content_Encoding="gzip"),
        curl("https://api.openai.com/v1/realtime", None, Upgrade="websocket", Connection="Upgrade"),
    ],
)
def test_what_is_not_known_to_be_free_is_held(world, network, session, line):
    world.policy('when_no_console = "deny"')
    assert "no console" in session.run(line)
    assert network.received() == []


def test_text_polls_uploads_and_downloads_pass_unrecorded(world, network, session):
    (world.project / "big.bin").write_bytes(bytes(20 * 2**20))
    lines = [
        curl(CHAT, {"model": "gpt-5", "messages": []}),
        curl("https://api.openai.com/v1/embeddings", {"model": "text-embedding-3-small"}),
        curl("https://api.openai.com/v1/files", None, "-F", "file=@big.bin"),
        curl("https://api.replicate.com/v1/predictions/abc", None),
        curl("https://api.replicate.com/v1/predictions/abc/cancel", {}),
        curl("https://api.openai.com/zeros/20000000", None, "-o", "/dev/null"),
        curl("https://api.openai.com/v1/models", None, "-I"),
    ]
    assert [session.run(line)[-3:] for line in lines] == ["200"] * len(lines)
    assert len(network.received()) == len(lines)
    assert world.json("log") == []


@pytest.mark.parametrize(("url", "body"), [(CHAT, {"model": "gpt-5"}), (IMAGES, IMAGE)])
def test_a_stream_arrives_as_it_is_sent(world, network, session, url, body):
    world.policy(APPROVE_ALL)
    command = session.start(curl(url, body, "-N", Accept="text/event-stream", X_Wait_For="go"))
    assert command.process.stdout.readline() == "data: first\n"
    network.release("go")
    assert "data: second" in command.output()


def test_an_approved_websocket_carries_bytes_both_ways(world, network, session):
    command = session.python("""
import base64, http.client, os, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
to = http.client.HTTPSConnection(proxy.hostname, proxy.port)
to.set_tunnel("api.openai.com", 443, {"Proxy-Authorization": f"Basic {login}"})
to.request("GET", "/v1/realtime", headers={"Upgrade": "websocket", "Connection": "Upgrade"})
socket = to.sock
print(socket.recv(1000)[:12])
socket.sendall(b"hello\\n")
print(socket.recv(1000))
""")
    (card,) = session.waiting()
    assert card["reserved_usd"] is None
    world.ok("approve", card["id"])
    assert command.output().split("\n") == ["b'HTTP/1.1 101'", "b'hello\\n'", ""]


def test_a_host_that_a_user_adds_is_held_from_the_next_command(world, network, session):
    line = curl("https://api.acme.test/render", {})
    assert session.run(line).endswith(" 200")
    world.policy('when_no_console = "deny"\n[apis.acme]\nhosts = ["api.acme.test"]')
    assert "no console" in session.run(line)
    assert len(network.posts()) == 1


def test_a_request_with_a_whole_address_is_held_too(world, network, session):
    """Old versions of axios send that to a proxy in place of CONNECT."""
    world.policy('when_no_console = "deny"')
    send = 'curl -s -x "$HTTPS_PROXY" -d {{}} --request-target {} http://ignored.test'
    assert "no console" in session.run(send.format(IMAGES) + " -H 'Host: api.openai.com'")
    assert "answered" in session.run(send.format("https://code.test/a") + " -H 'Host: code.test'")
    assert [request["host"] for request in network.received()] == ["code.test"]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["-H", "Content-Type: application/json", "-d", "{nope"], 400, "not valid JSON"),
        (["-d", "[" * 100 + "]" * 100], 400, "nested deeper"),
        (["-H", "Content-Type: multipart/form-data", "-d", "x"], 400, "multipart"),
        (["-H", "Content-Length: 5000000000", "-d", "x"], 413, "4 GiB"),
        (["-H", "Content-Length: 200000000", "--json", "{}"], 413, "128 MiB"),
        (["-H", "Content-Length: many", "-d", "x"], 400, "not valid HTTP"),
        (["-H", "Host: fal.run", "-d", "{}"], 400, "Host header"),
    ],
)
def test_a_bad_request_is_refused_at_once(world, network, session, words, status, said):
    output = session.run(curl(IMAGES, None, *words))
    assert said in output
    assert output.endswith(f" {status}")
    assert network.received() == world.json("log") == []


def test_sixty_at_once_stop_at_the_sessions_limit(world, network, session):
    command = session.start(f"for i in $(seq 60); do {curl()} & done; wait")
    cards = session.waiting(25)
    until(lambda: len(world.json("log", "-n", "99")) == 60)
    assert len(cards) == 25
    assert len({card["loop"] for card in cards}) == 1
    world.ok("deny", cards[0]["id"], "--rest")
    assert command.output().count(" 402") == 60
    assert network.received() == []
