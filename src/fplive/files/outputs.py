"""Writes outputs whole or not at all, and only over an empty file or an earlier one of their kind.

A command calls `check_outputs` with all that it will write, before any work, and then writes them
all in one `replacing`.
"""

import os
import secrets
import shutil
import signal
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import IO

from fplive.errors import SetupError
from fplive.files.output_types import KNOWN_ENDINGS, OutputType
from fplive.files.places import same_file

OWNER_ONLY, AS_UMASK_ALLOWS = 0o600, 0o666
STANDARD_STREAM = Path("-")
STOPS = signal.SIGINT, signal.SIGTERM
replaced: deque[Path] = deque(maxlen=100)  # lately, for an interrupted command to name

LOCK_NAME = ".fplive.lock"
WAIT_SECONDS = 120


@dataclass(frozen=True)
class Output:
    path: Path
    kind: OutputType

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    @property
    def is_file(self) -> bool:
        """Otherwise it is standard output."""
        return self.path != STANDARD_STREAM

    @property
    def target(self) -> Path:
        """A symbolic link stays, and the file that it names is replaced."""
        return Path(os.path.realpath(self.path))

    def would_destroy(self) -> bool:
        path = self.path
        return path.is_file() and path.stat().st_size > 0 and not self.kind.recognises(path)

    def scratch(self) -> IO[bytes]:
        """A file with no name, on the output's own disk: even a kill leaves nothing of it."""
        return tempfile.TemporaryFile(dir=self.target.parent if self.is_file else None)


def check_outputs(*outputs: Output | None, folder: Path | None = None) -> None:
    """Refuses outputs that clash, cannot be written or would destroy a file. Makes `folder`."""
    wanted = list(filter(None, outputs))
    check_distinct(wanted)
    if folder:
        if folder == STANDARD_STREAM or (folder.exists() and not folder.is_dir()):
            raise SetupError(f"cannot write into {folder}: it is a file; name a folder")
        folder.mkdir(parents=True, exist_ok=True)
    for output in (each for each in wanted if each.is_file):
        _check_writable(output)
        name, kind, ending = output.path, output.kind, output.path.suffix.lower()
        if output.would_destroy():
            raise SetupError(
                f"{name} would be lost: it is not an earlier {kind.name}; "
                "name another output, or move that file away"
            )
        if ending in KNOWN_ENDINGS and ending not in kind.endings:
            raise SetupError(
                f"{name} would not be what its ending says; give the {kind.name} the ending "
                f"{kind.endings[0]}"
            )


def check_distinct(outputs: Iterable[Output | None]) -> None:
    for first, second in combinations(filter(None, outputs), 2):
        if first.is_file == second.is_file and same_file(first, second):
            raise SetupError(f"the output {second.path} is also another output; name another file")


def check_apart(
    outputs: Iterable[os.PathLike[str] | None],
    inputs: Iterable[str | os.PathLike[str] | None],
    role: str = "an input",
) -> None:
    """Refuses an output that is also an input, which may be empty, absent or of the same kind."""
    files = [each for each in outputs if each and Path(each) != STANDARD_STREAM]
    for path in filter(None, inputs):
        for output in files:
            if same_file(path, output):
                name = os.fspath(output)
                raise SetupError(f"the output {name} is also {role}; name another file")


def _check_writable(output: Output) -> None:
    path = output.path
    try:
        if path.exists():
            if not path.is_file():
                raise SetupError(f"cannot write {path}: it is a folder or a device; name a file")
            path.open("r+b").close()
        # Not tempfile, which on Windows tries name after name in a folder that denies it.
        probe = _unfinished_name(output.target)
        probe.touch(OWNER_ONLY, exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}; name another file") from error


def write_together(contents: Mapping[Output, bytes]) -> None:
    with replacing(*contents) as drafts:
        for draft, content in zip(drafts, contents.values(), strict=True):
            draft.write(content)


@contextmanager
def replacing(*outputs: Output) -> Iterator[list[IO[bytes]]]:
    """Yields a draft for each output. The drafts take their places once all are finished."""
    with ExitStack() as stack:
        drafts = [stack.enter_context(output.scratch()) for output in outputs]
        yield drafts
        copies = {}
        for draft, output in zip(drafts, outputs, strict=True):
            draft.seek(0)
            if output.is_file:
                copies[output] = _unfinished_name(output.target)
                stack.callback(copies[output].unlink, missing_ok=True)
                _save(draft, copies[output], output)
        with _stops_deferred():
            _put_in_place(copies)
        for draft, output in zip(drafts, outputs, strict=True):
            if not output.is_file and sys.__stdout__:
                shutil.copyfileobj(draft, sys.__stdout__.buffer)
                sys.__stdout__.flush()


def _unfinished_name(target: Path) -> Path:
    """What a kill may leave behind. Nothing takes it for a result."""
    return target.with_name(f".{target.name[:60]}.{secrets.token_hex(3)}.unfinished")


def _save(draft: IO[bytes], copy: Path, output: Output) -> None:
    """The copy is never, even for a moment, open to more people than the output will be."""
    mode = OWNER_ONLY if output.kind.private or output.path.is_file() else AS_UMASK_ALLOWS
    with open(copy, "xb", opener=partial(os.open, mode=mode)) as file:
        shutil.copyfileobj(draft, file)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _stops_deferred() -> Iterator[None]:
    """Ctrl-C and a request to end wait for the block's end. Only the main thread hears them."""
    heard: list[int] = []
    on_main = threading.current_thread() is threading.main_thread()
    stops = [n for n in STOPS if on_main and signal.getsignal(n) is not None]
    before = {n: signal.signal(n, lambda number, _: heard.append(number)) for n in stops}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        for each in heard:
            signal.raise_signal(each)


def _put_in_place(copies: dict[Output, Path]) -> None:
    """The outputs belong together, so if one cannot take its place, none does."""
    problems = list(filter(None, map(_obstacle, copies)))
    waiting = list(copies)
    while waiting and not problems:
        output = waiting[0]
        try:
            if output.target.is_file() and not output.kind.private:
                shutil.copymode(output.target, copies[output])
            copies[output].replace(output.target)
            replaced.append(waiting.pop(0).path)
        except OSError as error:
            problems.append(_locked(output, error))
    if problems:
        kept = " and ".join(str(copies[each].rename(_kept_name(each.target))) for each in waiting)
        raise SetupError(f"{'; '.join(problems)}, so the finished results are in {kept}")


def _kept_name(target: Path) -> Path:
    return target.with_name(f"{target.stem[:60]}.kept-{secrets.token_hex(3)}{target.suffix}")


def _obstacle(output: Output) -> str | None:
    """Another file may have come there during the work, or a program may have opened this one."""
    try:
        if output.path.exists():
            output.path.open("r+b").close()
        if output.would_destroy():
            return f"cannot replace {output.target} (it is not an earlier {output.kind.name})"
    except OSError as error:
        return _locked(output, error)
    return None


def _locked(output: Output, error: OSError) -> str:
    return f"cannot replace {output.target} ({error.strerror}; is it open in another program?)"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lets one run at a time look at a folder's files and then write there.

    Hold it only to check and save: others then hardly wait, and a killed run leaves no lock file.
    """
    from filelock import FileLock, Timeout  # scoring does not wait for it to load

    path = folder / LOCK_NAME
    try:
        held = FileLock(path, timeout=WAIT_SECONDS).acquire()
    except Timeout:
        raise SetupError(f"another run is still writing in {folder}; try again after it") from None
    with held:
        try:
            yield
        finally:
            # Safe while it is held: a waiter that wins a removed file starts again.
            with suppress(OSError):  # on Windows, filelock removes it on release
                path.unlink()
