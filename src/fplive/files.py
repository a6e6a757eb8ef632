"""Writes files whole or not at all, and finds those that ship with the package."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from fplive.errors import SetupError

PACKAGE = Path(__file__).resolve().parent


def shipped(folder: str) -> Path:
    """`models` or `filters`: inside the package once installed, at the top of a checkout."""
    packaged = PACKAGE / folder
    return packaged if packaged.is_dir() else PACKAGE.parents[1] / folder


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path] = ()) -> None:
    """Refuses, before any work, an output that cannot be written or would destroy an input."""
    guard = OutputGuard(outputs)
    for path in inputs:
        guard.check(path)


class OutputGuard:
    """Checks that outputs can be written, and then that no input is one of them."""

    def __init__(self, outputs: Iterable[Path | None]) -> None:
        self._outputs: list[Path] = []
        for output in filter(None, outputs):
            _check_writable(output)
            self.check(output, "another output")
            self._outputs.append(output)

    def check(self, path: str | Path, role: str = "an input") -> None:
        for output in self._outputs:
            if _same_file(os.fspath(path), os.fspath(output)):
                raise SetupError(f"the output {output} is also {role}; name another file")


def _same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except ValueError:  # a NUL in the name
        return False
    except OSError:  # not there yet, so only its name can tell
        names = {os.path.normcase(os.path.basename(path)) for path in (first, second)}
        return len(names) == 1 and Path(first).resolve() == Path(second).resolve()


def _check_writable(path: Path) -> None:
    try:
        if path.exists():
            if not path.is_file():
                raise SetupError(f"cannot write {path}: it is a folder or a device; name a file")
            path.open("r+b").close()
        # Not tempfile, which on Windows tries name after name in a folder that denies it.
        probe = _spare_name(Path(os.path.realpath(path)))
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}; name another file") from error


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as (file,):
        file.write(content)


@contextmanager
def replacing(*paths: Path) -> Iterator[list[IO[bytes]]]:
    """Yields a draft for each path. The drafts take their paths' places once all are finished.

    Drafts have no name, so even a killed process leaves nothing behind.
    """
    targets = [Path(os.path.realpath(path)) for path in paths]
    with ExitStack() as stack:
        drafts: list[IO[bytes]] = [
            stack.enter_context(tempfile.TemporaryFile(dir=target.parent)) for target in targets
        ]
        yield drafts
        copies = [_spare_name(target) for target in targets]
        with ExitStack() as undo:
            for draft, copy in zip(drafts, copies, strict=True):
                undo.callback(copy.unlink, missing_ok=True)
                _save(draft, copy)
            undo.pop_all()
    stranded = list(filter(None, map(_put_in_place, copies, targets)))
    if stranded:
        raise SetupError("; ".join(stranded))


def _spare_name(target: Path) -> Path:
    return target.with_name(f"{target.stem[:60]}.kept-{secrets.token_hex(3)}{target.suffix}")


def _save(draft: IO[bytes], path: Path) -> None:
    draft.seek(0)
    with path.open("xb") as file:
        shutil.copyfileobj(draft, file)
        file.flush()
        os.fsync(file.fileno())


def _put_in_place(copy: Path, target: Path) -> str | None:
    try:
        if target.is_file():
            shutil.copymode(target, copy)
        copy.replace(target)
    except OSError as error:
        return (
            f"cannot replace {target} ({error.strerror}; is it open in another program?), "
            f"so the finished results are in {copy}"
        )
    return None
