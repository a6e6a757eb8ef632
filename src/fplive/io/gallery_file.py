"""A gallery's SQLite file. It keeps bytes by name, and knows nothing of fingerprints."""

import os
import sqlite3
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import RLock

from fplive.errors import SetupError
from fplive.limits import MAX_NAME_LENGTH

FORMAT = 1
APPLICATION = int.from_bytes(b"fplg")
OWNER_ONLY = 0o600
WAIT_SECONDS = 120
# A write-ahead log would keep a removed finger's bytes beside the file; a rollback journal goes.
SETTINGS = "secure_delete = ON", "synchronous = EXTRA", "foreign_keys = ON", "trusted_schema = OFF"
TABLES = (
    "fingers (key TEXT PRIMARY KEY, name TEXT NOT NULL)",
    """prints (id INTEGER PRIMARY KEY AUTOINCREMENT,
        finger TEXT NOT NULL REFERENCES fingers ON DELETE CASCADE, template BLOB NOT NULL)""",
    """signatures (print INTEGER NOT NULL REFERENCES prints ON DELETE CASCADE,
        pattern INTEGER NOT NULL, version INTEGER NOT NULL, signature BLOB NOT NULL,
        PRIMARY KEY (print, pattern))""",
    """features (print INTEGER NOT NULL REFERENCES prints ON DELETE CASCADE,
        recipe TEXT NOT NULL, row BLOB NOT NULL, PRIMARY KEY (print, recipe))""",
)


def is_gallery(path: Path) -> bool:
    """Asks SQLite, since closing the file in any other way would drop this process's locks."""
    if not path.is_file():
        return False
    try:
        with closing(sqlite3.connect(path.absolute(), WAIT_SECONDS)) as database:
            return bool(database.execute("PRAGMA application_id").fetchone() == (APPLICATION,))
    except sqlite3.Error:
        return False


def key_of(name: str) -> str:
    """Names that a CSV's cells do not tell apart are one finger's."""
    if not isinstance(name, str):
        raise TypeError(f"a finger's name is text, not {type(name).__name__}")
    key = unicodedata.normalize("NFKC", name).strip()
    if not key or len(name) > MAX_NAME_LENGTH or any("\ud800" <= c <= "\udfff" for c in name):
        raise SetupError(f"a finger's name must be 1 to {MAX_NAME_LENGTH} characters of text")
    return key


class GalleryFile:
    """Threads may share it. Use it only inside `reading` or `writing`."""

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path, self._lock = path, RLock()
        if create:
            with suppress(FileExistsError):  # SQLite's journal takes the file's permissions
                os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL, OWNER_ONLY))
        if not path.is_file():
            raise SetupError(f"there is no gallery {path}; make it with `liveness gallery add`")
        with self._explained():
            self._database = sqlite3.connect(
                path.absolute(), WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare(create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._transaction("BEGIN"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Others may read meanwhile. The change is on the disk when the block ends."""
        with self._transaction("BEGIN IMMEDIATE"):
            yield

    def counts(self) -> dict[str, int]:
        """Each finger's number of prints."""
        query = "SELECT name, count(*) FROM prints JOIN fingers ON key = finger GROUP BY key"
        return dict(self._sql(query))

    def templates_of(self, name: str) -> dict[int, bytes]:
        return dict(self._sql("SELECT id, template FROM prints WHERE finger = ?", key_of(name)))

    def named_template(self, number: int) -> tuple[str, bytes]:
        query = "SELECT name, template FROM prints JOIN fingers ON key = finger WHERE id = ?"
        name, template = self._sql(query, number).fetchone()
        return name, template

    def state(self) -> tuple[int, int]:
        """It differs after any change to the file, by anyone."""
        return self._sql("PRAGMA data_version").fetchone()[0], self._database.total_changes

    def numbers(self) -> list[int]:
        """Of the prints, rising. None is ever used again."""
        return [number for [number] in self._sql("SELECT id FROM prints INDEXED BY by_number")]

    def signatures(self, after: int) -> Iterator[tuple[int, int, int, bytes]]:
        """The print, the pattern, the version and the signature, of the prints after this one."""
        return self._sql("SELECT * FROM signatures WHERE print > ? ORDER BY 1, 2", after)

    def rows(self, recipe: str) -> Iterator[tuple[str, bytes]]:
        """Each finger's key with a print's features."""
        query = "SELECT finger, row FROM features JOIN prints ON id = print WHERE recipe = ?"
        return self._sql(query, recipe)

    def insert(
        self, name: str, template: bytes, signatures: Sequence[tuple[int, int, bytes]]
    ) -> int:
        """Each signature comes after its pattern and its version. Gives the print's number."""
        self._sql("INSERT OR IGNORE INTO fingers VALUES (?, ?)", key_of(name), name)
        number = self._sql(
            "INSERT INTO prints VALUES (NULL, ?, ?)", key_of(name), template
        ).lastrowid
        assert number
        for each in signatures:
            self._sql("INSERT INTO signatures VALUES (?, ?, ?, ?)", number, *each)
        return number

    def keep_rows(self, number: int, rows: Mapping[str, bytes]) -> None:
        for each in rows.items():
            self._sql("INSERT OR IGNORE INTO features VALUES (?, ?, ?)", number, *each)

    def remove(self, names: Sequence[str]) -> None:
        """All of them, or none. It is its own transaction."""
        with self._lock:
            with self.writing():
                for key, name in {key_of(name): name for name in names}.items():
                    if not self._sql("DELETE FROM fingers WHERE key = ?", key).rowcount:
                        raise SetupError(f"{name!r} is not in {self.path}; nothing was removed")
            with self._explained():
                self._sql("VACUUM")  # pages that were split or merged may hold stale copies

    def _prepare(self, create: bool) -> None:
        with self._explained():
            for setting in SETTINGS:
                self._sql(f"PRAGMA {setting}")
        with self.reading():
            empty = self._is_empty()
        if empty and create:
            self.path.chmod(OWNER_ONLY)
            with self.writing():
                if not self._sql("PRAGMA schema_version").fetchone()[0]:  # another may be first
                    self._make_tables()
        with self.reading():
            if self._sql("PRAGMA application_id").fetchone() != (APPLICATION,):
                raise SetupError(f"{self.path} is no gallery; name another file")
            if self._sql("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise SetupError(f"{self.path} is a gallery of a newer format; upgrade fplive")

    def _is_empty(self) -> bool:
        """By its size, since SQLite takes a user's file of one byte for empty too."""
        self._sql("PRAGMA schema_version")  # undoes a killed run's unfinished change
        return not self.path.stat().st_size

    def _make_tables(self) -> None:
        for table in TABLES:
            self._sql(f"CREATE TABLE {table}")
        self._sql("CREATE INDEX by_finger ON prints (finger)")
        self._sql("CREATE INDEX by_number ON prints (id)")  # lists them without their templates
        self._sql(f"PRAGMA application_id = {APPLICATION}")
        self._sql(f"PRAGMA user_version = {FORMAT}")

    def _sql(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._database.execute(statement, values)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock, self._explained():
            if self._database.in_transaction:
                yield
                return
            self._sql(begin)
            with self._database:
                yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorname", "")
            if code == "SQLITE_NOTADB":
                raise SetupError(f"{self.path} is no gallery; name another file") from error
            if code.startswith("SQLITE_BUSY"):
                raise SetupError(f"another run still holds {self.path}; try again") from error
            raise SetupError(f"the gallery {self.path} cannot be used: {error}") from error
