"""Knowing when to look again."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from watchfiles import awatch

from spendgate.tui.preload import UPGRADED
from spendgate_hook.home import Home

TICK_MS = 500  # often enough that a countdown skips no second

# With watchfiles' defaults a call takes 72 ms to be seen, and 1.6 s under steady writes.
STEP_MS = 5
DEBOUNCE_MS = 50

_ABOUT_THE_GATEWAY = "The gateway"  # the doctor's other warnings are advice, and would only nag


class Diagnosis(NamedTuple):
    failures: list[str]
    warnings: list[str]


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


async def changes(home: Home) -> AsyncIterator[None]:
    """Yield at once when the spool changes, and twice a second in any case."""
    while True:
        watched = _inode(home.spool)
        try:
            async for events in awatch(
                home.spool,
                watch_filter=None,
                step=STEP_MS,
                debounce=DEBOUNCE_MS,
                recursive=False,
                rust_timeout=TICK_MS,
                yield_on_timeout=True,
            ):
                yield
                if watched != _inode(home.spool) or any(path == home.spool for _, path in events):
                    break  # a watch goes silent when its folder is recreated
        except (OSError, RuntimeError):  # no folder, or no more watches: the tick alone will do
            await asyncio.sleep(TICK_MS / 1000)
        yield


async def ask_doctor(home: Home) -> Diagnosis:
    """Ask the doctor, in a process of its own so that its work never delays a key."""
    try:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-m", "spendgate", "doctor", "--json"),
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=DEVNULL,
            env={**os.environ, "SPENDGATE_HOME": home.path},
        )
    except FileNotFoundError:
        return Diagnosis([UPGRADED], [])
    except OSError as error:
        return Diagnosis([f"Cannot run `spendgate doctor`: {error.strerror}."], [])
    output, _ = await process.communicate()
    return diagnosis([json.loads(line) for line in output.splitlines() if line.startswith(b"{")])


def diagnosis(findings: list[dict[str, str]]) -> Diagnosis:
    found = Diagnosis([], [])
    for finding in findings:
        if finding["level"] == "fail":
            found.failures.append(_with_fix(finding))
        elif finding["level"] == "warn" and finding["text"].startswith(_ABOUT_THE_GATEWAY):
            found.warnings.append(_with_fix(finding))
    return found


def _with_fix(finding: dict[str, str]) -> str:
    if finding["fix"]:
        return f"{finding['text']} Fix: {finding['fix']}"
    return finding["text"]
