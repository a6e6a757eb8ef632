"""Many pairs of images. Each distinct image is read once, and then the pairs are compared."""

import hashlib
import math
import os
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import Any, TypeAlias

from fplive import limits
from fplive.errors import SetupError
from fplive.files.lists import REMEMBERED
from fplive.images.loading import Source
from fplive.liveness.model import Model
from fplive.matching.comparison import AT_ONCE
from fplive.matching.results import Template, best_fingers
from fplive.parallel import Map
from fplive.recognition.reading import Claims, Shift, read

Image: TypeAlias = Source | Template  # a source is a snapshot
Pair: TypeAlias = tuple[Image, Image, str | None]  # a template, a probe and the finger it claims
Task: TypeAlias = tuple["Packed", "Packed", str | None]  # a pair, once it has been read
ShiftOf: TypeAlias = Callable[[str | None], Shift]

VERIFY_BATCH = 16, 32  # the most pairs and readings, which with a model hold pixels too
MATCH_PAIRS, MATCH_READINGS = 1024, 128  # likewise, without a model
BATCHES_A_LIST = 32
NO_ROOM = "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN"
TABLES = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = OFF;
CREATE TABLE images (id INTEGER PRIMARY KEY, key BLOB UNIQUE);
CREATE TABLE claims (image INTEGER, finger BLOB, PRIMARY KEY (image, finger)) WITHOUT ROWID;
CREATE TABLE unread (image INTEGER PRIMARY KEY, source BLOB);
CREATE TABLE readings (image INTEGER PRIMARY KEY, reading BLOB);
CREATE TABLE pairs (template INTEGER, probe INTEGER, finger BLOB);
"""


def compare_pairs(
    rounds: Iterable[Iterable[Pair]],
    run: Map,
    model: Model | None = None,
    shift_of: ShiftOf = lambda _: None,
    *,
    judge_templates: bool = False,
    endless: bool = False,
    false_match_rate: float = limits.FALSE_MATCH_RATE,
    watch: Callable[[Iterable[Any], int, str], Iterable[Any]] = lambda items, *_: items,
) -> Iterator[Any]:
    """A `Match` for each pair, or with a model a `Verification`.

    A round's new images are read, and then its pairs are compared. `judge_templates` saves a
    second reading where a later round may bring a template back as a probe.
    """
    reader, comparer = partial(_read, model), partial(_compare, model, false_match_rate)
    try:
        with closing(SpillFile()) as spill:
            for pairs in rounds:
                spill.add_pairs(pairs, judge_templates and bool(model), bool(model))
                readings = run(reader, spill.unread(shift_of), 1)
                spill.keep(watch(readings, spill.count("unread"), "reading"))
                total = spill.count("pairs")
                tasks = spill.batches(*(VERIFY_BATCH if model else _match_batch(total)))
                results = chain.from_iterable(run(comparer, tasks, 1))
                yield from watch(results, total, "comparing")
                spill.end_round(forget=endless and spill.size > limits.STREAM_TEMPLATE_BYTES)
    except sqlite3.OperationalError as error:
        if not getattr(error, "sqlite_errorname", "").startswith(NO_ROOM):
            raise
        raise SetupError(
            f"cannot keep the templates in the temporary folder ({error}); "
            "set TMPDIR to a folder with room"
        ) from error


def _match_batch(total: int) -> tuple[int, int]:
    """Many pairs repay the journey of their readings, but a short list must fill the cores too."""
    overlays = math.ceil(total / AT_ONCE / BATCHES_A_LIST)
    return min(overlays * AT_ONCE, MATCH_PAIRS), MATCH_READINGS


def _read(model: Model | None, task: tuple[int, bytes, Claims]) -> tuple[int, bytes]:
    number, image, claims = task
    return number, pickle.dumps(read(model, pickle.loads(image), claims))


class Packed:
    """A reading as bytes. Its template is unpickled once for all the pairs that share it."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled

    @cached_property
    def template(self) -> Template:
        template: Template = pickle.loads(self.pickled).template
        return template


def _compare(model: Model | None, rate: float, tasks: list[Task]) -> list[Any]:
    bests = best_fingers([(template.template, probe.template) for template, probe, _ in tasks])
    if model is None:
        return [best.match(rate, with_pairs=False) for best in bests]
    return [  # each probe afresh, since judging a print adds bulky images to it
        pickle.loads(probe.pickled).verified(best, finger, model, rate)
        for best, (_, probe, finger) in zip(bests, tasks, strict=True)
    ]


class SpillFile:
    """The pairs and their images' readings, so that the length of a list costs no memory.

    SQLite keeps it in memory while it is small, then in a file that vanishes even after a kill.
    """

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(TABLES)
        self._sql = self._database.execute
        self._sql(f"PRAGMA cache_size = {-limits.TEMPLATE_MEMORY_BYTES // 1024}")
        self.size = 0  # of the readings, in bytes

    def close(self) -> None:
        self._database.close()

    def count(self, table: str) -> int:
        return int(self._sql(f"SELECT count(*) FROM {table}").fetchone()[0])

    def add_pairs(self, pairs: Iterable[Pair], judge_templates: bool, judge_probes: bool) -> None:
        noted = lru_cache(REMEMBERED)(self._note)  # no file is read before all are noted

        def number(image: Image, finger: str | None, judged: bool) -> int:
            claims = (finger,) if judged else ()
            return noted(image, claims) if isinstance(image, str) else self._note(image, claims)

        for template, probe, finger in pairs:
            row = number(template, finger, judge_templates), number(probe, finger, judge_probes)
            self._sql("INSERT INTO pairs VALUES (?, ?, ?)", [*row, _stored(finger)])

    def _note(self, image: Image, fingers: Iterable[str | None]) -> int:
        """The image's number. Its liveness is judged as each of `fingers`; None is any finger."""
        key = _key(image)
        changes = self._sql("INSERT OR IGNORE INTO images (key) VALUES (?)", [key]).rowcount
        [number] = self._sql("SELECT id FROM images WHERE key = ?", [key]).fetchone()
        for finger in fingers:
            claim = number, _stored(finger)
            changes += self._sql("INSERT OR IGNORE INTO claims VALUES (?, ?)", claim).rowcount
        if changes:
            self._sql("INSERT OR IGNORE INTO unread VALUES (?, ?)", [number, pickle.dumps(image)])
        return int(number)

    def unread(self, shift_of: ShiftOf) -> Iterator[tuple[int, bytes, Claims]]:
        for number, image in self._sql("SELECT * FROM unread"):
            rows = self._sql("SELECT finger FROM claims WHERE image = ?", [number])
            fingers = [_finger(stored) for [stored] in rows]
            yield number, image, {finger: shift_of(finger) for finger in fingers}

    def keep(self, readings: Iterable[tuple[int, bytes]]) -> None:
        for number, reading in readings:
            self._sql("INSERT OR REPLACE INTO readings VALUES (?, ?)", [number, reading])
            self.size += len(reading)

    def batches(self, most_pairs: int, most_readings: int) -> Iterator[list[Task]]:
        """The pairs with the readings themselves, since a worker may be on another machine."""

        @lru_cache(2 * most_readings)  # a batch carries one object only once
        def reading(number: int) -> Packed:
            rows = self._sql("SELECT reading FROM readings WHERE image = ?", [number])
            return Packed(rows.fetchone()[0])

        batch: list[Task] = []
        carried: set[int] = set()
        for template, probe, finger in self._sql("SELECT * FROM pairs ORDER BY rowid"):
            batch.append((reading(template), reading(probe), _finger(finger)))
            carried |= {template, probe}
            if len(batch) == most_pairs or len(carried) >= most_readings:
                yield batch
                batch, carried = [], set()
        if batch:
            yield batch

    def end_round(self, forget: bool) -> None:
        for table in ("pairs", "unread", *(("images", "claims", "readings") if forget else ())):
            self._sql(f"DELETE FROM {table}")
        if forget:
            self.size = 0


def _stored(finger: str | None) -> bytes:
    return b"" if finger is None else pickle.dumps(finger)


def _finger(stored: bytes) -> str | None:
    return pickle.loads(stored) if stored else None


def _key(image: Image) -> bytes:
    """A file that has been written again, as a scanner's latest frame is, is another image."""
    if not isinstance(image, str | os.PathLike):
        return hashlib.sha256(pickle.dumps(image)).digest()
    try:
        status = os.stat(image)
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return ascii((os.path.normcase(os.path.abspath(image)), version)).encode()
    except (OSError, ValueError):  # reading it will say what is wrong
        return ascii(os.fspath(image)).encode()
