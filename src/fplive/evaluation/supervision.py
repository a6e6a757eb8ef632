"""Runs someone else's program without a shell, within limits, and leaves none of it running."""

import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from fplive.errors import SetupError
from fplive.parallel import heartbeat

POLL_SECONDS = 0.05
KEPT_BYTES = 4096  # of the end of what it prints
LAST_WORDS_SECONDS = 0.5  # a server that it started, such as Wine's, may keep the pipe open


@dataclass(frozen=True)
class Ending:
    status: int | None  # None if it was stopped
    seconds: float
    peak_bytes: int  # resident, of all its processes together
    printed: str


def command_words(command: str) -> list[str]:
    """Split as the platform does, with paths made absolute, so that it can run in any folder."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape, lexer.quotes = "", '"'
    try:
        program, *arguments = [command] if os.path.isfile(command) else list(lexer) or [""]
    except ValueError as error:
        raise SetupError(f"--command cannot be split ({error}); check its quotes") from None
    found = shutil.which(program) or (program if os.path.isfile(program) else None)
    if found is None:
        raise SetupError(
            f"--command names {program!r}, which is not a program; give its path, and put it "
            "in quotes if it has spaces"
        )
    return [os.path.abspath(found), *map(_anchored, arguments)]


def _anchored(word: str) -> str:
    option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    return option + equals + os.path.abspath(value) if os.path.exists(value) else word


def supervise(
    words: Sequence[str], folder: Path, seconds: float, overflows: Callable[[], bool]
) -> Ending:
    """Stops the program after `seconds`, once it `overflows`, or on Ctrl-C."""
    started = time.monotonic()
    try:
        process = subprocess.Popen(
            words,
            bufsize=0,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        raise SetupError(
            f"{words[0]} cannot be run ({error.strerror}); make it executable, or put what runs "
            "it first, such as wine or python"
        ) from None
    family: set[psutil.Process] = set()
    printed: deque[int] = deque(maxlen=KEPT_BYTES)
    reader = threading.Thread(target=_drain, args=(process.stdout, printed), daemon=True)
    status, peak = None, 0
    try:
        reader.start()
        family.add(psutil.Process(process.pid))
        while status is None and time.monotonic() - started < seconds and not overflows():
            family = _grown(family, process.pid)
            peak = max(peak, sum(map(_resident, family)))
            if heartbeat.is_due():
                heartbeat.say(f"the program has run for {time.monotonic() - started:.0f} s")
            with suppress(subprocess.TimeoutExpired):
                status = process.wait(POLL_SECONDS)
        elapsed = time.monotonic() - started
    finally:
        # After a proper end, a server that has left the session may be serving others.
        _kill(family if status is None or sys.platform == "win32" else set(), process.pid)
        process.wait()
    reader.join(LAST_WORDS_SECONDS)
    return Ending(status, elapsed, peak, bytes(printed.copy()).decode(errors="replace"))


def _drain(pipe: IO[bytes], kept: deque[int]) -> None:
    with pipe:
        while chunk := pipe.read(1 << 16):
            kept.extend(chunk[-KEPT_BYTES:])


def _grown(family: set[psutil.Process], session: int) -> set[psutil.Process]:
    """With their children, and the session's orphans: Wine starts every process as one."""
    found = {member for member in family if member.is_running()}
    pids = {member.pid for member in found}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if sys.platform != "win32" and pid not in pids and os.getsid(pid) == session:
                found.add(psutil.Process(pid))
    reached: set[psutil.Process] = set()
    for member in sorted(found, key=lambda each: each.pid):
        with suppress(psutil.Error):
            if member not in reached:
                reached.update(member.children(recursive=True))
    return found | reached


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0


def _kill(family: set[psutil.Process], session: int) -> None:
    """Each is halted first, so that none can start another unseen."""
    halted: set[psutil.Process] = set()
    while fresh := _grown(family | halted, session) - halted:
        for member in fresh:
            with suppress(psutil.Error):
                member.suspend()
        halted |= fresh
    for member in halted:
        with suppress(psutil.Error):
            member.kill()
