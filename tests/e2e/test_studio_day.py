"""A small studio's day, through the real Claude Code, ending with its clients' statements."""

import re
from contextlib import closing

import pytest

from support.realclient import Client, claude_binary, use
from support.world import paid

pytestmark = pytest.mark.skipif(not claude_binary().exists(), reason="no client for this system")
CENTS = 21  # what the stand-in charges for any job


def bought(tool, prompt, cap):
    """Return a paid call, and the poll that brings its bill."""
    arguments = paid(cap, prompt=prompt, model="kling-4")
    return [
        use(tool, arguments),
        use("jobs_status", {"job_id": f"job_{arguments['idempotency_key']}"}),
    ]


def run_of(count, tool, prompt, cap):
    return [call for n in range(count) for call in bought(tool, f"{prompt} {n}", cap)]


def test_each_statement_matches_what_the_service_charged(world):
    folders = {name: world.user / f"clients/{name}/trailer" for name in ("acme", "bolt")}
    for name, folder in folders.items():
        folder.mkdir(parents=True)
        world.ok("budget", name, "--usd", 60, "--path", folder.parent)
    world.policy((world.home / "policy.toml").read_text().replace('= "wait"', '= "deny"', 1))

    with closing(Client(world)) as client:
        world.ok("grant", "--project", "acme", "--usd", 8, "--until", "2h", "--raise")
        client.run(*run_of(28, "generate_video", "Acme shot", 2), cwd=folders["acme"])

        world.ok("grant", "--project", "bolt", "--usd", 9, "--until", "2h", "--raise")
        task = {"description": "thumbnails", "subagent_type": "general-purpose"}
        plays = {
            name: [[call] for call in run_of(20, "generate_image", f"Bolt {name}", 0.25)]
            for name in ("left", "right")
        }
        agents = [use("Agent", task | {"prompt": f"play:{name}"}) for name in plays]
        client.run(*agents, cwd=folders["bolt"], **plays)

        world.ok("grant", "--project", "acme", "--usd", 20, "--until", "10h")
        night = run_of(6, "generate_video", "Acme night", 2)[:-1]  # the last is never polled
        client.run(*night, cwd=folders["acme"].parent)
        prompts = [call["prompt"] for call in client.spent() if "prompt" in call]

    assert [sum(p.startswith(name) for p in prompts) for name in ("Acme", "Bolt")] == [34, 40]
    world.ok("settle", "--unbilled", "--project", "acme", "--usd", CENTS / 100, "--yes")
    for name, calls, other in (("acme", 34, "Bolt"), ("bolt", 40, "Acme")):
        page = world.ok("report", "--project", name, "--statement", "-")
        total = f"${calls * CENTS / 100:.2f}"
        assert re.findall(r"\$[\d.]+", page)[-1] == total
        assert other not in page
        assert world.ok("budget", name) == f"{name}: {total} of $60.00\n"
    world.ok("verify")
