"""Many pairs of images. Each distinct image is read once, and then the pairs are compared."""

import hashlib
import os
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import TracebackType
from typing import Self, TypeAlias, TypeVar

from fplive.detector.model import Model
from fplive.io.images import Source
from fplive.matching.results import Match, Template
from fplive.runtime.shelf import Place, Shelf, no_room, packed
from fplive.verification.reading import Claims, ReadImage, Shift, read
from fplive.verification.result import Verification

Image: TypeAlias = Source | Template  # a source is a snapshot
Task: TypeAlias = tuple[int, Image, Claims]
Stored = TypeVar("Stored")

TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE images (id INTEGER PRIMARY KEY, key BLOB UNIQUE, start INTEGER, length INTEGER);
CREATE TABLE unread (image INTEGER PRIMARY KEY, path BLOB);
CREATE TABLE claims (image INTEGER, finger BLOB, PRIMARY KEY (image, finger)) WITHOUT ROWID;
CREATE TABLE pairs (template INTEGER, probe INTEGER, finger BLOB);
"""
PLACES = """
SELECT ours.start, ours.length, theirs.start, theirs.length, finger FROM pairs
CROSS JOIN images ours ON ours.id = template CROSS JOIN images theirs ON theirs.id = probe
ORDER BY pairs.rowid
"""


class Pairs:
    """Note the images and `add` the pairs; `keep` a reading of each `unread` image; `take` them.

    The books are a temporary database, so that the length of a list costs no memory.
    """

    def __init__(self) -> None:
        self.shelf = Shelf()
        self._books = sqlite3.connect("", check_same_thread=False)
        self._books.executescript(TABLES)
        self._held: dict[int, Image] = {}  # unread images that are not files

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self._books.close()
        self.shelf.close()
        if isinstance(error, sqlite3.OperationalError) and _is_lack_of_room(error):
            raise no_room(error) from error

    def note(self, image: Image, fingers: Iterable[str | None] = ()) -> int:
        """The image's number. Its liveness is judged as each of `fingers`; None is any finger."""
        run, key = self._books.execute, _key(image)
        known = run("SELECT id FROM images WHERE key = ?", [key]).fetchone()
        [number] = known or [run("INSERT INTO images (key) VALUES (?)", [key]).lastrowid]
        claims = [(number, _stored(finger)) for finger in fingers]
        claimed = self._books.executemany("INSERT OR IGNORE INTO claims VALUES (?, ?)", claims)
        if not known or claimed.rowcount > 0:
            path = None
            if isinstance(image, str | os.PathLike):
                path = packed(os.fspath(image))
            else:
                self._held[number] = image
            run("INSERT OR IGNORE INTO unread VALUES (?, ?)", [number, path])
        return int(number)

    def add(self, pairs: Iterable[tuple[int, int, str | None]]) -> int:
        """Each is a template's number, a probe's, and the finger that it claims. Counts them."""
        rows = ((ours, theirs, _stored(finger)) for ours, theirs, finger in pairs)
        return self._books.executemany("INSERT INTO pairs VALUES (?, ?, ?)", rows).rowcount

    def count_unread(self) -> int:
        return int(self._books.execute("SELECT count(*) FROM unread").fetchone()[0])

    def unread(self, shift_of: Callable[[str | None], Shift]) -> Iterator[Task]:
        """Tasks for `read_task`."""
        run = self._books.execute
        for number, path in run("SELECT image, path FROM unread"):
            rows = run("SELECT finger FROM claims WHERE image = ?", [number])
            claims = {finger: shift_of(finger) for finger in (_finger(row[0]) for row in rows)}
            yield number, pickle.loads(path) if path else self._held.pop(number), claims
        run("DELETE FROM unread")

    def keep(self, readings: Iterable[tuple[int, bytes]]) -> None:
        for number, reading in readings:
            place = self.shelf.put(reading)
            self._books.execute(
                "UPDATE images SET start = ?, length = ? WHERE id = ?", [*place, number]
            )

    def take(self) -> Iterator[tuple[Place, Place, str | None]]:
        """Where each pair's readings are on the shelf, in the order of adding."""
        for row in self._books.execute(PLACES):
            yield row[0:2], row[2:4], _finger(row[4])
        self._books.execute("DELETE FROM pairs")


def read_task(model: Model | None, task: Task) -> tuple[int, bytes]:
    number, image, claims = task
    return number, packed(read(model, image, claims))


def match_task(fetch: Callable[[Stored], bytes], pair: tuple[Stored, Stored, object]) -> Match:
    template, probe = map(partial(_unpacked, fetch), pair[:2])
    return probe.matched(template.whole)


def verify_task(
    model: Model, fetch: Callable[[Stored], bytes], pair: tuple[Stored, Stored, str | None]
) -> Verification:
    template, probe = map(partial(_unpacked, fetch), pair[:2])
    return probe.verified(template.whole, pair[2], model)


def _unpacked(fetch: Callable[[Stored], bytes], stored: Stored) -> ReadImage:
    reading: ReadImage = pickle.loads(fetch(stored))
    return reading


def _stored(finger: str | None) -> bytes:
    return b"" if finger is None else packed(finger)


def _finger(stored: bytes) -> str | None:
    return pickle.loads(stored) if stored else None


def _key(image: Image) -> bytes:
    """A file that has been written again, as a scanner's latest frame is, is another image."""
    if not isinstance(image, str | os.PathLike):
        return hashlib.sha256(packed(image)).digest()
    try:
        status = os.stat(image)
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return ascii((os.path.normcase(os.path.abspath(image)), version)).encode()
    except (OSError, ValueError):  # reading it will say what is wrong
        return ascii(os.fspath(image)).encode()


def _is_lack_of_room(error: sqlite3.OperationalError) -> bool:
    return error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN"))
