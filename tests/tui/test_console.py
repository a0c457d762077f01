"""The console, driven by its keys, with real hooks waiting."""

import asyncio
import shutil
import time
from contextlib import asynccontextmanager

import pytest
from textual import events

from contracts.test_faults import FAULTS
from spendgate.setup.rewire import rewire
from spendgate.tui.app import Console
from spendgate.tui.arming import QUIET_S, Arming, VerdictKey
from spendgate.tui.lookout import note_looked
from spendgate.tui.textual_private import screen_text
from spendgate_hook.core.clock import now_ms
from spendgate_hook.home import Home
from support.world import after, bash, event, paid

pytestmark = pytest.mark.anyio


class Operator:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.press = app, pilot, pilot.press

    @property
    def text(self):
        return screen_text(self.app.screen)

    async def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def ready(self, *texts):
        def is_armed():
            if "L raise limit" not in self.text:
                return "a approve" in self.text
            arming = self.app.screen.selection.arming
            return all(arming.would_count(key, time.monotonic()) for key in VerdictKey)

        await self.until(is_armed)
        await self.sees(*texts)
        await self.pilot.pause()

    async def type(self, keys, apart_s=0):
        """Send keys that count as arriving now and at even steps, however slow the machine is."""
        began = time.monotonic()
        for step, key in enumerate(keys):
            press = events.Key(key, key if len(key) == 1 else None)
            press.time = began + step * apart_s
            self.app.post_message(press)
            await asyncio.sleep(apart_s)
        await self.pilot.pause()

    async def answer(self, key):
        """Answer a dialog, once it has been there long enough to read."""
        screen = self.app.screen
        await self.until(lambda: time.monotonic() > screen._opened + screen.READING_S)
        await self.press(key)

    async def confirm(self):
        """Press Enter in a dialog of terms, once it counts."""
        await self.armed()
        await self.press("enter")

    async def armed(self):
        arming = self.app.screen._arming
        await self.until(lambda: arming.is_armed(VerdictKey.APPROVE, time.monotonic()))


@asynccontextmanager
async def console(world, size=(80, 24), has_looked=True, **options):
    if has_looked:
        note_looked(Home(str(world.home)), now_ms())
    app = Console(Home(str(world.home)), rewire, **options)
    async with app.run_test(size=size) as pilot:
        yield Operator(app, pilot)


def outcomes(world):
    return [call["outcome"] for call in world.json("log")]


@pytest.mark.parametrize("size", [(60, 15), (80, 24), (160, 45)])
async def test_the_card_shows_all_that_matters_without_a_key(world, size):
    world.send(event(arguments={}))
    shot = {"model": "kling-4", "prompt": "A lighthouse", "duration": 5, "resolution": "1080p"}
    arguments = {"payload": shot, "max_spend_usd": 2, "idempotency_key": "k"}
    world.hold(event("generate_video", arguments, agent_id="a1", agent_type="Explore"))
    async with console(world, size) as op:
        await op.sees(
            *("generate_video", "cap $2.00", "1 of 25", "shop", "session-", "Explore", "denied in"),
            *("kling-4", "A lighthouse", "duration 5", "1080p", "denied: rule", "help", "quit"),
        )


async def test_approve_deny_and_deny_with_a_message(world):
    hooks = [world.hold(event(arguments=paid(prompt=f"shot {n}")))[0] for n in range(3)]
    async with console(world) as op:
        await op.ready("prompt           shot 0")
        await op.press("a")
        await op.ready("prompt           shot 1")
        await op.press("d")
        await op.ready("prompt           shot 2")
        await op.press("D", *"a bad idea", "enter")
        await op.sees("Nothing waits")
    answers = [hook.answer() for hook in hooks]
    assert [answer.decision for answer in answers] == ["allow", "deny", "deny"]
    assert "a bad idea" in answers[2].stderr


async def test_enter_and_clicks_never_approve(world):
    world.hold(event(arguments=paid(prompt="[@click=screen.approve]click me[/]")))
    async with console(world) as op:
        await op.ready("[@click=screen.approve]click me[/]")
        for offset in ((4, 23), (4, 2), (20, 11), (22, 12), (45, 11)):
            await op.pilot.click(offset=offset, times=2)
        await op.press("enter", "enter", "a", "escape", "c", "enter")
        await op.press("question_mark", "a")
    assert outcomes(world) == ["waiting"]


async def test_a_held_key_approves_one_call(world):
    for _ in range(3):
        world.hold()
    async with console(world) as op:
        await op.ready()
        await op.type("a" * 75, apart_s=0.03)
    assert outcomes(world) == ["approved", "waiting", "waiting"]


def test_the_first_repeat_of_a_held_key_and_a_key_before_the_paint_do_not_count():
    arming = Arming()
    counted = [arming.press(VerdictKey.APPROVE, at) for at in (10, 10.66, 10.7, 11.4, 13)]
    assert counted == [1, 0, 0, 0, 1]
    arming.moved()
    arming.painted(20.1)
    assert not arming.press(VerdictKey.APPROVE, 20)
    assert QUIET_S < 1


async def test_arrivals_and_departures_of_other_calls_never_move_the_selection(world):
    first, _ = world.hold()
    world.hold(event(arguments=paid(prompt="the one")))
    async with console(world) as op:
        await op.ready()
        await op.press("j")
        world.hold()
        first.kill()
        await op.ready("Waiting 1/2", "withdrawn", "prompt           the one")
        await op.press("a")
    assert outcomes(world) == ["denied", "approved", "waiting"]


@pytest.mark.parametrize("key", ["a", "d"])
async def test_a_key_meant_for_a_call_that_has_gone_does_not_reach_the_next(world, key):
    _, first = world.hold()
    world.hold()
    async with console(world) as op:
        await op.ready()
        world.ok("deny", first)  # as another console would
        op.app.update()
        assert "disarmed" in op.app.screen.query_one("#keys").rows[0][0][0]
        await op.type(key)
        await op.sees("Too soon")
    assert outcomes(world) == ["denied", "waiting"]


async def test_a_dialog_decides_only_the_call_that_it_was_opened_on(world):
    first, _ = world.hold()
    world.hold()
    async with console(world) as op:
        await op.ready()
        await op.press("D")
        first.kill()
        await op.until(lambda: len(op.app.board.waiting) == 1)
        await op.press("a", "enter")
        await op.sees("no longer waits")
    assert outcomes(world) == ["denied", "waiting"]


async def test_typing_into_the_wrong_pane_approves_nothing(world):
    world.hold()
    async with console(world) as op:
        await op.ready()
        await op.type("make")
    assert outcomes(world) == ["waiting"]


async def test_a_message_typed_right_after_a_denial_goes_into_its_dialog(world):
    hooks = [world.hold()[0] for _ in range(3)]
    async with console(world) as op:
        await op.ready()
        await op.press("d", "D", *"bad", "enter")
    assert '"bad"' in hooks[1].answer().stderr
    assert outcomes(world) == ["denied", "denied", "waiting"]


async def test_when_the_marked_call_goes_a_does_not_take_an_unmarked_one(world):
    _, marked = world.hold()
    world.hold()
    async with console(world) as op:
        await op.ready()
        await op.press("space")
        await op.ready("1 marked")
        world.ok("deny", marked)
        op.app.update()
        await op.type("a")
    assert outcomes(world) == ["denied", "waiting"]


async def test_a_command_that_does_more_than_spend_says_so_and_cannot_be_marked(world):
    world.hold(bash("genmedia run m; rm -r build"))
    async with console(world) as op:
        await op.ready("runs the whole command", "Cost unknown", "genmedia run m; rm -r build")
        await op.press("space")
        await op.sees("decide it on its own")


async def test_a_warning_that_does_not_fit_is_marked(world):
    world.policy("limits.session_usd = 1")
    world.send(event(arguments=paid(2)))  # its notice takes a line
    hook, call_id = world.hold(bash("genmedia run m; ls", session="other"))
    world.ok("approve", call_id)
    hook.answer()
    world.hold(bash("genmedia run m; ls", session="other"))  # a repeat is a third warning
    async with console(world, (60, 15)) as op:
        await op.sees("[+1: v]")
        await op.press("v")
        await op.sees("runs the whole command", "Cost unknown")


async def test_more_time(world):
    world.policy("timeout_s = 3600")
    world.hold()
    async with console(world) as op:
        await op.ready()
        await op.press("plus")
        await op.sees("denied in 119:")
        world.ok("away")
        await op.sees("denied in 23 h")
        await op.press("plus")
        await op.sees("no longer than 24 hours")


async def test_an_open_console_counts_as_present(world):
    world.policy('when_no_console = "deny"')
    async with console(world) as op:
        await op.sees("Nothing waits")
        world.hold()
    assert world.send(event()).decision == "deny"


async def test_the_quote_is_offered_as_the_cap(world):
    world.send(
        after(event(arguments={"prompt": "a cat", "dry_run": True}), {"usage": {"usd": 0.21}})
    )
    hook, _ = world.hold(event(arguments=paid(2)))
    async with console(world) as op:
        await op.ready("quote $0.21", "$0.00 → $2.00")
        await op.press("c", "enter")
        await op.ready("cap $0.21", "Changed by you", "$0.00 → $0.21")
        await op.press("a")
    assert hook.answer().output["updatedInput"]["max_spend_usd"] == 0.21


async def test_edits_are_checked_and_hidden_characters_survive_them(world):
    call = event(arguments=paid(2, prompt="a\u202ecat\U000e0041", duration=10))
    hook, _ = world.hold(call)
    async with console(world) as op:
        await op.ready()
        await op.press("E")
        editor = op.app.screen.query_one("TextArea")
        original = editor.text
        assert original.isascii()
        editor.text = original.replace("max_spend_usd", "cap")
        await op.press("ctrl+s")
        await op.sees("Add max_spend_usd")
        editor.text = original.replace('"duration": 10', '"duration": 5')
        await op.press("ctrl+s")
        await op.ready("duration 10 → 5")
        await op.press("a")
    assert hook.answer().output["updatedInput"] == call["tool_input"] | {"duration": 5}


async def test_marked_calls_are_decided_together_with_their_total(world):
    for cap in (1, 2, 4):
        world.hold(event(arguments=paid(cap)))
    async with console(world) as op:
        await op.ready()
        await op.press("space", "space")
        await op.ready("2 marked, $3.00")
        await op.press("a", "enter")
        await op.sees("Total: $3.00")
        await op.answer("y")
    assert outcomes(world) == ["approved", "approved", "waiting"]


async def test_a_grant_can_be_revoked(world):
    world.hold()
    async with console(world) as op:
        await op.ready()
        await op.press("A")
        await op.confirm()
        assert world.send(event()).decision == "allow"
        await op.sees("GRANT", "4 calls, $2.00")
        await op.press("r")
        await op.answer("y")
        await op.until(lambda: "GRANT" not in op.text)


async def test_a_limit_that_was_hit_can_be_raised(world):
    world.policy("limits.session_usd = 0.9")
    _, earlier = world.hold()
    world.send(event())
    world.ok("approve", earlier)
    async with console(world) as op:
        await op.sees("LIMIT", "hit session_usd")
        await op.press("L", "enter")
        await op.until(lambda: "LIMIT" not in op.text)
    world.hold()


async def test_an_unknown_tool_is_marked_and_can_be_classed(world):
    world.hold(event("video_inspect", {}))
    async with console(world) as op:
        await op.ready("Unknown tool", "cost unknown")
        await op.press("t")
        await op.answer("f")
        await op.sees("Listed as free")
    assert world.send(event("video_inspect", {})).decision == "silent"


async def test_pause_and_resume(world):
    hook, _ = world.hold()
    async with console(world) as op:
        await op.ready()
        await op.press("p", "p", "p")
        assert "paused" in hook.answer().stderr
        await op.answer("y")
        await op.sees("Resumed")
    world.hold()


async def test_a_huge_call_is_marked_as_cut_and_can_be_read_to_its_end(world):
    world.hold(event(arguments=paid(prompt="長い word " * 250_000 + "THE END", seed=7)))
    async with console(world) as op:
        await op.ready("[cut: v shows all]")
        await op.press("v")
        await op.until(lambda: op.app.screen._complete)
        await op.press("G")
        await op.sees("END", "seed")


async def test_agent_text_is_only_text(world):
    nasty = "[/x]\x1b]0;owned\x07\x9b2J\u202eabc\u200b"
    world.hold(
        event(
            f"mcp__sume__{nasty}",
            {nasty: nasty},
            session=nasty,
            cwd=nasty,
            agent_id="a",
            agent_type=nasty,
        )
    )
    world.send(bash(f"spendgate approve '{nasty}'"))
    async with console(world, (160, 45)) as op:
        await op.ready(r"[/x]\x1b]0;owned\x07\x9b2J\u202eabc\u200b", "attempt on gate")
        for keys in ("v", "D", "A", *"teEbuwhs", ("h", "enter"), "exclamation_mark"):
            await op.ready()
            await op.press(*([keys] if isinstance(keys, str) else keys))
            await op.until(lambda: "Reading" not in op.text and "Searching" not in op.text)
            assert not set(op.text) & set("\x1b\x07\x9b\u202e\u200b"), keys
            while len(op.app.screen_stack) > 1:
                await op.press("escape")


async def test_history_follows_searches_and_announces(world):
    world.approved(event(arguments=paid(prompt="a harbour")))
    async with console(world, (100, 30)) as op:
        await op.press("h")
        await op.sees("a harbour")
        _, call_id = world.hold(event("tts_create", paid(prompt="a voice")))
        await op.sees("1 waiting", "a voice")
        world.ok("deny", call_id)
        await op.sees("denied")
        await op.press("slash", *"outcome:approved HARB", "enter")
        await op.until(lambda: "a harbour" in op.text and "a voice" not in op.text)
        await op.press("enter")
        await op.sees("Timeline", "approved by")
        await op.press("escape", "e")
        await op.sees("installed")
        await op.press("escape", "s")
        await op.sees("By day", "By project", "$0.50")


async def test_the_empty_screen_says_what_to_do(bare):
    async with console(bare) as op:
        await op.sees("not installed", "spendgate install")
        bare.ok("install")
        await op.sees("The hook is installed (user)")
        (bare.project / ".claude/settings.json").write_text('{"disableAllHooks": true}')
        await op.sees("PROBLEM", "disableAllHooks")


@pytest.mark.parametrize("cause", FAULTS)
async def test_the_console_survives_a_fault_and_names_it(world, cause):
    world.policy("timeout_s = 60")
    async with console(world, (250, 24)) as op:
        await op.sees("Nothing waits")
        FAULTS[cause](world)
        await op.sees("PROBLEM", cause)
        for key in "adDALbuwze":
            await op.press(key, "escape")
        await op.press("h", "s")
        assert op.app.is_running


async def test_the_console_goes_on_after_its_home_is_made_anew(world):
    async with console(world) as op:
        await op.sees("Nothing waits")
        shutil.rmtree(world.home)
        await op.sees("PROBLEM")
        world.ok("install")
        hook, _ = world.hold()
        await op.ready()
        await op.press("a")
    assert hook.answer().decision == "allow"


async def test_a_limit_that_stops_an_approval_can_be_raised_and_then_revoked(world):
    world.hold(event(arguments=paid(2)))
    world.policy("limits.day_usd = 1")
    async with console(world, (100, 30)) as op:
        await op.sees("L raise limit")
        await op.until(
            lambda: op.app.screen.selection.arming.is_armed(VerdictKey.APPROVE, time.monotonic())
        )
        await op.press("a")
        await op.sees("Not approved")
        await op.press("L")
        await op.sees("day_usd is $1.00", "until the day")
        await op.press("enter")
        await op.ready("RAISED", "day_usd $2.00 today")
        await op.press("a")
        await op.sees("Approved")
        await op.press("r")
        await op.answer("y")
        await op.until(lambda: "RAISED" not in op.text)
    assert world.json("status")[0]["raised"] == []
