"""Many pairs of images. Each distinct image is read once, and then the pairs are compared."""

import hashlib
import math
import os
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

from fplive import limits
from fplive.errors import SetupError
from fplive.files.lists import REMEMBERED
from fplive.images.loading import Source
from fplive.liveness.model import Model
from fplive.matching.comparison import AT_ONCE
from fplive.matching.results import Template, best_fingers
from fplive.parallel import Map
from fplive.recognition.verification import Shift, read

if TYPE_CHECKING:
    from fplive.recognition.detector import Detector

Image: TypeAlias = Source | Template  # a source is a snapshot
Pair: TypeAlias = tuple[Image, Image, str | None]  # a template, a probe and the finger it claims
Task: TypeAlias = tuple["Packed", "Packed", Shift]  # a pair, once it has been read

VERIFY_BATCH = 16, 32  # the most pairs and readings, which with a model hold pixels too
MATCH_PAIRS, MATCH_READINGS = 1024, 128  # likewise, without a model
BATCHES_A_LIST = 32
NO_ROOM = "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN"
TABLES = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = OFF;
CREATE TABLE images (id INTEGER PRIMARY KEY, key BLOB UNIQUE, judged INTEGER);
CREATE TABLE unread (image INTEGER PRIMARY KEY, source BLOB, judged INTEGER);
CREATE TABLE readings (image INTEGER PRIMARY KEY, reading BLOB);
CREATE TABLE pairs (template INTEGER, probe INTEGER, finger BLOB);
"""


def compare_pairs(
    rounds: Iterable[Iterable[Pair]],
    run: Map,
    detector: "Detector | None" = None,
    *,
    judge_templates: bool = False,
    endless: bool = False,
    false_match_rate: float = limits.FALSE_MATCH_RATE,
    watch: Callable[[Iterable[Any], int, str], Iterable[Any]] = lambda items, *_: items,
) -> Iterator[Any]:
    """A `Match` for each pair, or with a detector a `Verification`.

    A round's new images are read, and then its pairs are compared. `judge_templates` saves a
    second reading where a later round may bring a template back as a probe.
    """
    model = detector.model if detector else None
    shift_of = detector.shift if detector else lambda _: None
    reader = partial(_read, model, bool(detector and detector.card.user_specific))
    comparer = partial(_compare, model, false_match_rate)
    try:
        with closing(SpillFile()) as spill:
            for pairs in rounds:
                spill.add_pairs(pairs, judge_templates and bool(model), bool(model))
                readings = run(reader, spill.unread(), 1)
                spill.keep(watch(readings, spill.count("unread"), "reading"))
                total = spill.count("pairs")
                tasks = spill.batches(shift_of, *(VERIFY_BATCH if model else _match_batch(total)))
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


def _read(model: Model | None, shifts: bool, task: tuple[int, bytes, bool]) -> tuple[int, bytes]:
    """Keeps a probe's fingers only if it may yet pass, and without what was derived from them."""
    number, image, judged = task
    reading, kept = read(model if judged else None, pickle.loads(image)), []
    for each in reading.prints if reading.liveness or shifts else ():
        finger = replace(
            each.region, reference=each.region.reference and replace(each.region.reference)
        )
        pixels = each.image if model and model.pipeline.reads_whole_frame else finger.image
        kept.append(replace(each, image=pixels, finger=finger, segmented=()))
    return number, pickle.dumps(replace(reading, prints=kept))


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
        pickle.loads(probe.pickled).verified(best, model, shift, rate)
        for best, (_, probe, shift) in zip(bests, tasks, strict=True)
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

        def number(image: Image, judged: bool) -> int:
            return noted(image, judged) if isinstance(image, str) else self._note(image, judged)

        for template, probe, finger in pairs:
            row = number(template, judge_templates), number(probe, judge_probes)
            self._sql("INSERT INTO pairs VALUES (?, ?, ?)", [*row, pickle.dumps(finger)])

    def _note(self, image: Image, judged: bool) -> int:
        """The image's number. It is to be read if it is new, or newly to be judged for liveness."""
        key = _key(image)
        upsert = "ON CONFLICT (key) DO UPDATE SET judged = 1 WHERE excluded.judged > judged"
        unread = self._sql(
            f"INSERT INTO images VALUES (NULL, ?, ?) {upsert}", [key, judged]
        ).rowcount
        [number] = self._sql("SELECT id FROM images WHERE key = ?", [key]).fetchone()
        if unread:
            self._sql("REPLACE INTO unread VALUES (?, ?, ?)", [number, pickle.dumps(image), judged])
        return int(number)

    def unread(self) -> Iterator[tuple[int, bytes, bool]]:
        yield from self._sql("SELECT * FROM unread")

    def keep(self, readings: Iterable[tuple[int, bytes]]) -> None:
        for number, reading in readings:
            self._sql("INSERT OR REPLACE INTO readings VALUES (?, ?)", [number, reading])
            self.size += len(reading)

    def batches(
        self, shift_of: Callable[[str | None], Shift], most_pairs: int, most_readings: int
    ) -> Iterator[list[Task]]:
        """The pairs with the readings themselves, since a worker may be on another machine."""

        @lru_cache(2 * most_readings)  # a batch carries one object only once
        def reading(number: int) -> Packed:
            rows = self._sql("SELECT reading FROM readings WHERE image = ?", [number])
            return Packed(rows.fetchone()[0])

        batch: list[Task] = []
        carried: set[int] = set()
        for template, probe, finger in self._sql("SELECT * FROM pairs ORDER BY rowid"):
            batch.append((reading(template), reading(probe), shift_of(pickle.loads(finger))))
            carried |= {template, probe}
            if len(batch) == most_pairs or len(carried) >= most_readings:
                yield batch
                batch, carried = [], set()
        if batch:
            yield batch

    def end_round(self, forget: bool) -> None:
        for table in ("pairs", "unread", *(("images", "readings") if forget else ())):
            self._sql(f"DELETE FROM {table}")
        if forget:
            self.size = 0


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
