"""The console's real bytes and real key handling, in a pseudo-terminal."""

import re

from terminal import Terminal
from world import event, paid


def console(world, *words, **env):
    return Terminal([world.bin / "spendgate", *words], world.env | env, world.project)


def test_bell_title_and_notification_and_no_escape_from_the_agent(world):
    with console(world) as screen:
        screen.expect("Nothing waits")
        world.hold(
            event(arguments=paid(prompt="private \x1b]52;c;AAAA\x07"), cwd="/a/\x07\x1b]2;x")
        )
        screen.expect("a approve")
        screen.type("q")
        assert screen.finish() == 0
    assert b"\a\x1b]9;spendgate: generate_image, cap $0.50, waits in ___2_x\a" in screen.output
    assert b"\x1b]2;(1) waiting" in screen.output
    assert b"\x1b]52" not in screen.output
    assert screen.output.endswith(b"\x1b[23;2t")


def test_notifications_are_wrapped_for_tmux(monkeypatch):
    from spendgate.tui.terminal import notification

    monkeypatch.setenv("TMUX", "yes")
    assert notification("hi") == "\x1bPtmux;\x1b\x1b]9;hi\a\x1b\\"


def test_pasted_keys_approve_at_most_one_call(world):
    hooks = [world.hold()[0] for _ in range(3)]
    with console(world) as screen:
        screen.expect("a approve")
        screen.type("\x1b[200~aaa\x1b[201~" + "aajaja a ay" + "\x03")
        screen.finish()
    assert hooks[0].answer().decision == "allow"
    assert len(world.json("pending")) == 2


def test_fast_typing_lands_in_the_dialog(world):
    hook, _ = world.hold()
    with console(world) as screen:
        screen.expect("a approve")
        screen.type("Da bad idea\r")
        assert '"a bad idea"' in hook.answer().stderr


def test_killing_a_console_loses_nothing_and_the_first_verdict_wins(world):
    hook, _ = world.hold()
    with console(world) as killed:
        killed.expect("a approve")
    with console(world) as one, console(world) as other:
        for screen in (one, other):
            screen.expect("a approve")
        one.type("d")
        assert hook.answer().decision == "deny"
        other.type("a")
        other.expect("Nothing waits")
    assert [call["outcome"] for call in world.json("log")] == ["denied"]


def test_no_color_emits_no_colour(world):
    world.hold()
    with console(world, NO_COLOR="1") as screen:
        screen.expect("a approve")
    codes = {
        code for sgr in re.findall(rb"\x1b\[([\d;]*)m", screen.output) for code in sgr.split(b";")
    }
    assert codes <= {b"0", b"1", b"2", b"3", b"7", b"39", b"49"}


def test_a_crash_fails_and_keeps_arguments_out_of_the_traceback(world):
    world.hold(event(arguments=paid(api_key="hush-hush")))
    crash = "import spendgate.card as r; r.in_brief = None; "
    crash += "from spendgate.__main__ import main; main()"
    with Terminal([world.bin / "python", "-c", crash], world.env) as screen:
        assert screen.finish() == 1
    assert b"TypeError" in screen.output
    assert b"hush-hush" not in screen.output


def test_the_demo_runs_the_real_hook_and_touches_nothing(bare):
    scratch = bare.root / "scratch"
    scratch.mkdir()
    before = set(bare.root.rglob("*"))
    with console(bare, "demo", TMPDIR=str(scratch), SPENDGATE_GUARDED="personal") as screen:
        screen.expect("a approve")
        screen.type("a")
        screen.expect("Approved")
        screen.type("q")
        assert screen.finish() == 0
    assert set(bare.root.rglob("*")) == before


def test_without_a_terminal_the_console_says_so(world):
    assert "needs a terminal" in world.fails()


def test_quick_commands_load_no_console(world):
    world.hold()
    for words in ("status", "pending"):
        imported = world.run(words, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert " click" in imported
        assert not re.search(r" (textual|pydantic|watchfiles)", imported)
