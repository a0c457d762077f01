"""The manual's examples work, and it keeps up with the product."""

import re
import shlex
from pathlib import Path

import pytest

from spendgate.audit.query import parse_query
from spendgate.cli.main import MODULES
from spendgate.tui.chrome import key_name
from spendgate.tui.keys import KEYS
from spendgate_hook.policy.compiler import compile_policy
from support.world import event

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])}


def blocks(language, text=None):
    return re.findall(rf"```{language}\n(.*?)```", text or "".join(PAGES.values()), re.S)


def page(name):
    return PAGES[ROOT / f"docs/{name}.md"]


@pytest.mark.parametrize("text", blocks("toml"), ids=lambda text: text[:20])
def test_policy_examples_are_valid(text):
    assert compile_policy(text.encode(), "example") != compile_policy(b"", "default")


def test_the_first_policy_is_valid_with_its_comments_taken_in(world):
    text = re.sub(r"^# (?=\[|\w+ = )", "", (world.home / "policy.toml").read_text(), flags=re.M)
    assert compile_policy(text.encode(), "example").auto_approve.tools == ["generate_image"]


@pytest.mark.parametrize(
    "block",
    [b for b in blocks("sh") if re.search(r"^spendgate \w", b, re.M)],
    ids=lambda b: b[10:30],
)
def test_command_examples_succeed(world, block):
    world.env["PATH"] += f":{world.bin}"
    (world.project / "draft.toml").write_text(blocks("toml")[0])
    (world.project / "event.json").write_text(blocks("json")[0])
    world.approved(event(session="9c41e7b2"))
    for line in re.findall(r"^spendgate (\w.*)", block, re.M):
        if "3f2a" in line:
            line = line.replace("3f2a", world.hold()[1][:8])
        if "--head" in line:
            line = f"verify --head {world.json('verify')[0]['head'][:12]}"
        assert world.run(*shlex.split(line, comments=True)).returncode == 0, line


def test_the_search_example_uses_every_filter():
    assert all(parse_query(blocks("text", page("console"))[0])._replace(unbilled=True, places=True))


def test_every_key_command_and_field_is_documented(world):
    for binding in (binding for group in KEYS.values() for binding in group):
        assert f"`{key_name(binding).split()[0]}`" in page("console")
    for command in MODULES:
        assert f"spendgate {command}" in "".join(PAGES.values())
    world.hold()
    for command, name in (("pending", "commands"), ("log", "audit")):
        assert [field for field in world.json(command)[0] if f"`{field}`" not in page(name)] == []


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text):
            assert (path.parent / target).exists()
            if anchor:
                headings = re.findall(r"^#+ (.*)", (path.parent / target).read_text(), re.M)
                assert anchor in [h.lower().replace("'", "").replace(" ", "-") for h in headings]


def test_ci_runs_the_readmes_test_command():
    assert blocks("sh")[1].strip() in (ROOT / ".ci/run").read_text()
