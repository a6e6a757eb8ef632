"""A gallery's SQLite file. It keeps bytes by name, and knows nothing of fingerprints.

Each transaction opens the path anew, so it sees whatever file is there now: one that was restored,
renamed over it or deleted.
"""

import hashlib
import os
import sqlite3
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from fplive.errors import SetupError
from fplive.files.lists import full_name
from fplive.files.outputs import OWNER_ONLY
from fplive.limits import MAX_NAME_LENGTH, MAX_NUMBER

FORMAT = 2
APPLICATION = int.from_bytes(b"fplg")
WAIT_SECONDS = 120
SETTINGS = (
    "secure_delete = ON",
    "synchronous = EXTRA",
    "temp_store = MEMORY",
    "trusted_schema = OFF",
)
TABLES = {
    "prints": """id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, person_key TEXT NOT NULL,
        finger_key TEXT NOT NULL, person TEXT NOT NULL, finger TEXT NOT NULL,
        signature_version INTEGER, signatures BLOB, template BLOB NOT NULL""",
    "features": """print INTEGER NOT NULL, recipe TEXT NOT NULL, checksum INTEGER NOT NULL,
        row BLOB NOT NULL, PRIMARY KEY (print, recipe)""",
    # `origin` is shared by a gallery and its backups, and `changes` orders them.
    "about": "origin BLOB NOT NULL, changes INTEGER NOT NULL, last_print INTEGER NOT NULL, sensor",
}
INDEXES = {"by_person": "person_key", "by_finger": "finger_key", "by_number": "id, checksum"}
NEW_ABOUT = "SELECT randomblob(16) AS origin, 0 AS changes, {} AS last_print, NULL AS sensor"
# Format 1 as today's tables. Each of its fingers is a person, and it records no sensor.
FORMAT_1 = {
    "prints": """SELECT id, checksum(key, key, name, name, template) AS checksum, key AS person_key,
        key AS finger_key, name AS person, name AS finger, version AS signature_version,
        CASE count(*) WHEN 1 THEN signature END AS signatures, template
        FROM main.prints JOIN fingers ON key = finger LEFT JOIN signatures ON print = id
        GROUP BY id""",
    "features": "SELECT print, recipe, checksum(recipe, row) AS checksum, row FROM main.features",
    "about": NEW_ABOUT.format("(SELECT coalesce(max(seq), 0) FROM main.sqlite_sequence)"),
}


class StoredPrint(NamedTuple):
    number: int  # never used again in this gallery
    person: str
    finger: str
    template: bytes

    @property
    def name(self) -> str:
        return full_name(self.person, self.finger)


def key_of(name: str) -> str:
    """Names that a CSV's cells do not tell apart are the same name."""
    if not isinstance(name, str):
        raise TypeError(f"a name is text, not {type(name).__name__}")
    key = unicodedata.normalize("NFKC", name).strip()
    if not key or len(name) > MAX_NAME_LENGTH or any("\ud800" <= c <= "\udfff" for c in name):
        raise SetupError(f"a name must be 1 to {MAX_NAME_LENGTH} characters of text")
    return key


def is_gallery(path: Path) -> bool:
    """Asks SQLite, since closing the file in any other way would drop this process's locks."""
    with suppress(sqlite3.Error), closing(_connect(path)) as database:
        return bool(database.execute("PRAGMA application_id").fetchone() == (APPLICATION,))
    return False


class GalleryTables:
    """The gallery within one transaction."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._sql, self.path = database.execute, path

    def about(self, column: str) -> Any:
        return self._sql(f"SELECT max({column}) FROM about").fetchone()[0]

    def checksums(self) -> list[tuple[int, int]]:
        """Each print's number, rising, with a checksum of its names and its template."""
        return self._sql("SELECT id, checksum FROM prints ORDER BY id").fetchall()

    def signatures(self, first: int) -> Iterator[tuple[int, int, object, object]]:
        """The number, checksum, signature version and signatures of each print from `first` on."""
        columns = "id, checksum, signature_version, signatures"
        return self._sql(f"SELECT {columns} FROM prints WHERE id >= ?", [first])

    def prints(self, **equal: object) -> Iterator[StoredPrint]:
        """Those with these values in their columns. Raises `SetupError` at one that is damaged."""
        columns = "id, checksum, person_key, finger_key, person, finger, template"
        where = " AND ".join(f"{column} = :{column}" for column in equal) or "1"
        for number, checksum, *row in self._sql(
            f"SELECT {columns} FROM prints WHERE {where}", equal
        ):
            if checksum != _checksum(*row):
                raise self.damaged(number)
            yield StoredPrint(number, *row[2:])

    def numbered(self, number: int) -> StoredPrint:
        if found := next(self.prints(id=number), None):
            return found
        raise self.damaged(number)

    def rows(self, recipe: str) -> Iterator[tuple[StoredPrint, bytes]]:
        """Each print that has liveness features of this recipe, with them."""
        query = "SELECT print, checksum, row FROM features WHERE recipe = ?"
        for number, checksum, row in self._sql(query, [recipe]):
            if checksum != _checksum(recipe, row):
                raise self.damaged(number)
            yield self.numbered(number), row

    def damaged(self, number: int) -> SetupError:
        return SetupError(
            f"print {number} of {self.path} is damaged; restore a backup, or drop that print with "
            f"`liveness gallery remove GALLERY --print {number}`"
        )

    def require_sensor(self, sensor: str) -> None:
        """A bundle misjudges the prints of any sensor but its own."""
        own = self.about("sensor")
        if own is not None and str(own).casefold().split() != sensor.casefold().split():
            raise SetupError(
                f"{self.path} is for the sensor {own!r}, but this bundle is for {sensor!r}; name "
                f"the folder of its bundle with --models, or train it with --sensor {own!r}"
            )

    def record_sensor(self, sensor: str) -> None:
        self._sql("UPDATE about SET sensor = coalesce(sensor, ?)", [sensor])

    def insert(self, person: str, finger: str, template: bytes, signed: tuple[int, bytes]) -> int:
        """`signed` is the signatures' version, and the signatures. Gives the print's number."""
        self._sql("UPDATE about SET last_print = last_print + 1")
        number, names = self.about("last_print"), (key_of(person), key_of(finger), person, finger)
        row = number, _checksum(*names, template), *names, *signed, template
        self._sql("INSERT INTO prints VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        return int(number)

    def keep_rows(self, number: int, rows: Mapping[str, bytes]) -> None:
        for recipe, row in rows.items():
            values = number, recipe, _checksum(recipe, row), row
            self._sql("INSERT OR IGNORE INTO features VALUES (?, ?, ?, ?)", values)

    def erase(self, numbers: Iterable[int]) -> None:
        """Writes every table again, since pages that were split or merged hold stale copies."""
        for number in numbers:
            known = 0 < number <= MAX_NUMBER
            if not (known and self._sql("DELETE FROM prints WHERE id = ?", [number]).rowcount):
                raise SetupError(f"{self.path} has no print {number}")
            self._sql("DELETE FROM features WHERE print = ?", [number])
        self.rewrite({name: f"SELECT * FROM {name}" for name in TABLES}, TABLES)

    def rewrite(self, queries: Mapping[str, str], old_tables: Iterable[str]) -> None:
        """Makes today's tables of the `queries`. Unlike VACUUM, it is part of the transaction."""
        for name, columns in TABLES.items():
            self._sql(f"CREATE TABLE new_{name} ({columns})")
            if name in queries:
                self._sql(f"INSERT INTO new_{name} {queries[name]}")
        for name in old_tables:
            self._sql(f"DROP TABLE {name}")
        for name in TABLES:
            self._sql(f"ALTER TABLE new_{name} RENAME TO {name}")
        for name, columns in INDEXES.items():
            self._sql(f"CREATE INDEX {name} ON prints ({columns})")
        self._sql(f"PRAGMA application_id = {APPLICATION}")
        self._sql(f"PRAGMA user_version = {FORMAT}")


class GalleryFile:
    """Threads and processes may share it."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path, self.absolute_path = path, path.absolute()
        if create:
            self._create()
        with self.reading():
            pass

    @contextmanager
    def reading(self) -> Iterator[GalleryTables]:
        with self._opened() as database:
            self._bring_up_to_date(database)
            database.execute("BEGIN")
            yield GalleryTables(database, self.path)

    @contextmanager
    def writing(self, *, erasing: bool = False) -> Iterator[GalleryTables]:
        """Others may read meanwhile. The whole change is on the disk when the block ends."""
        with self._opened() as database:
            self._bring_up_to_date(database)
            if erasing:
                self._empty_the_log(database, "nothing was removed")
            with database:
                database.execute("BEGIN IMMEDIATE")
                yield GalleryTables(database, self.path)
                if database.total_changes:
                    database.execute("UPDATE about SET changes = changes + 1")
            if erasing:
                self._empty_the_log(database, "the prints are removed, but not yet overwritten")

    def copy_to(self, target: Path) -> None:
        """Replaces only an earlier backup of this gallery, and only with one that is undamaged."""
        target = Path(os.path.realpath(target))
        handle, name = tempfile.mkstemp(".unfinished", f".{target.name[:60]}.", target.parent)
        try:
            with open(handle, "wb") as draft:
                with self._opened() as database:
                    self._bring_up_to_date(database)
                    database.execute("VACUUM INTO ?", [name])
                os.fsync(draft.fileno())
            with GalleryFile(Path(name)).reading() as copy:
                copy.path = self.path
                for _ in copy.prints():
                    pass
                if target.exists() and not self._is_behind(target, copy):
                    raise SetupError(
                        f"{target} would be lost: it is not an earlier backup of {self.path}; "
                        "name another file, or move that one away"
                    )
            os.replace(name, target)
        finally:
            Path(name).unlink(missing_ok=True)

    def _is_behind(self, other: Path, ours: GalleryTables) -> bool:
        if other.samefile(self.absolute_path):
            return False
        with suppress(sqlite3.Error), closing(_connect(other)) as database:
            query = "SELECT 1 FROM about WHERE origin = ? AND changes <= ?"
            return any(database.execute(query, [ours.about("origin"), ours.about("changes")]))
        return other.is_file() and not other.stat().st_size

    def _create(self) -> None:
        with suppress(FileExistsError):  # SQLite's journal takes the file's permissions
            os.close(os.open(self.path.resolve(), os.O_CREAT | os.O_EXCL, OWNER_ONLY))
        with self._opened() as database, database:
            database.execute("PRAGMA schema_version")  # undoes a killed run's unfinished change
            if not self.path.stat().st_size:  # SQLite takes a file of one byte for empty too
                self.path.chmod(OWNER_ONLY)
                database.execute("BEGIN IMMEDIATE")
                if not _pragma(database, "schema_version"):  # another may have been first
                    GalleryTables(database, self.path).rewrite({"about": NEW_ABOUT.format(0)}, ())

    def _bring_up_to_date(self, database: sqlite3.Connection) -> None:
        if _pragma(database, "application_id") != APPLICATION:
            raise SetupError(f"{self.path} is not a gallery; name another file")
        version = _pragma(database, "user_version")
        if version > FORMAT:
            raise SetupError(f"{self.path} is a gallery of a newer format; upgrade fplive")
        if version == FORMAT:
            return
        database.create_function("checksum", -1, _checksum, deterministic=True)
        try:
            with database:
                database.execute("BEGIN IMMEDIATE")
                if _pragma(database, "user_version") == 1:  # another may have been first
                    old = "features", "signatures", "prints", "fingers"
                    GalleryTables(database, self.path).rewrite(FORMAT_1, old)
        except sqlite3.OperationalError:  # a file that cannot be written can still be read
            for name, query in FORMAT_1.items():
                database.execute(f"CREATE TEMP VIEW {name} AS {query}")

    def _empty_the_log(self, database: sqlite3.Connection, otherwise: str) -> None:
        """Another tool may have given the file a write-ahead log, which keeps old pages."""
        if _pragma(database, "wal_checkpoint(TRUNCATE)"):
            raise SetupError(f"another program is reading {self.path}, so {otherwise}; close it")

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        if not self.absolute_path.is_file():
            raise SetupError(
                f"there is no gallery {self.path}; make it with `liveness gallery add`"
            )
        try:
            with closing(_connect(self.absolute_path)) as database:
                for setting in SETTINGS:
                    database.execute(f"PRAGMA {setting}")
                yield database
        except (sqlite3.Error, UnicodeDecodeError) as error:  # the second from a damaged schema
            code = getattr(error, "sqlite_errorname", "")
            if code == "SQLITE_NOTADB":
                raise SetupError(f"{self.path} is not a gallery; name another file") from error
            if code.startswith("SQLITE_BUSY"):
                raise SetupError(f"another run still holds {self.path}; try again") from error
            raise SetupError(
                f"the gallery {self.path} cannot be used ({error}), and was not changed"
            ) from error


def _connect(path: Path) -> sqlite3.Connection:
    """Never creates the file."""
    address = f"file:{quote(os.fsencode(path.absolute()), safe='')}?mode=rw"
    database = sqlite3.connect(address, WAIT_SECONDS, isolation_level=None, uri=True)
    database.text_factory = lambda text: text.decode(errors="replace")  # the checksum then fails
    return database


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])


def _checksum(*cells: object) -> int:
    digest = hashlib.blake2b(digest_size=7)
    for cell in cells:
        content = cell if isinstance(cell, bytes) else f"{type(cell).__name__} {cell}".encode()
        digest.update(len(content).to_bytes(4) + content)
    return int.from_bytes(digest.digest())
