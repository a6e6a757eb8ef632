"""Each type of output: how an earlier one is told by its content, and whether it is private.

A new type is one entry at the end. Its test must also pass what earlier releases wrote.
"""

import codecs
import json
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias

from fplive.limits import MAX_LINE_LENGTH, MEBIBYTE

HEAD_BYTES = 1 << 16
MAX_RECORD_BYTES = 16 * MEBIBYTE
MAKER = "fplive"  # as tables and plots name their origin
PROVENANCE_COLUMNS = ("data", "made by")  # the last of every table's CSV

# Endings that promise a format. An output may have any other.
KNOWN_ENDINGS = {
    *(".txt", ".csv", ".tsv", ".json", ".xml", ".html", ".htm", ".tex", ".xls", ".xlsx", ".ods"),
    *(".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gif", ".svg", ".pdf", ".doc", ".docx"),
    *(".npy", ".npz", ".mat", ".h5", ".hdf5", ".parquet", ".pkl", ".zip", ".gz", ".fplive"),
}
COLUMN, CSV, JSON = (".txt", ".csv", ".tsv"), (".csv", ".txt"), (".json", ".txt")
HTML, PNG = (".html", ".htm"), (".png",)

NUMBER = re.compile(rb"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
DEGREE = re.compile(rb"-1000|[+-]?(100|[1-9]?\d)")

Test: TypeAlias = Callable[[IO[bytes]], bool]


@dataclass(frozen=True)
class OutputType:
    name: str  # completes "it is not an earlier ..."
    test: Test
    endings: tuple[str, ...]  # those of `KNOWN_ENDINGS` that suit it; the usual one first
    private: bool = False  # biometric data, for its owner only

    def recognises(self, path: Path) -> bool:
        with path.open("rb") as file:
            try:
                return self.test(file)
            except Exception:  # each format's reader has its own ways to reject foreign bytes
                return False


def starting(pattern: bytes, within: int = HEAD_BYTES) -> Test:
    """The file starts with a match, in which a dot is any byte."""
    return lambda file: bool(re.match(pattern, file.read(within), re.DOTALL))


def every_line(pattern: bytes) -> Test:
    line = re.compile(rb"(?:%b)\r?\n" % pattern)
    return lambda file: all(map(line.fullmatch, iter(partial(file.readline, MAX_LINE_LENGTH), b"")))


def column_of_scores(file: IO[bytes]) -> bool:
    """One number a line, as any LivDet entry writes them, unless they may be the user's own.

    Several ones, alone or among zeros and minus ones, are far more likely labels. Whole numbers
    that are no degrees may be a list of names.
    """
    count, has_decimals, all_degrees, all_labels, has_one = 0, False, True, True, False
    for line in iter(partial(file.readline, MAX_LINE_LENGTH), b""):
        if not (word := line.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        if not NUMBER.fullmatch(word):
            return False
        count += 1
        has_decimals |= not word.lstrip(b"+-").isdigit()
        all_degrees &= bool(DEGREE.fullmatch(word))
        all_labels &= float(word) in (-1, 0, 1)
        has_one |= float(word) == 1
    may_be_labels = count > 1 and all_labels and has_one
    return (has_decimals or all_degrees) and not may_be_labels


def csv_headed(columns: str, later: str = "quality,advice") -> Test:
    """An earlier release's sheet may lack the `later` columns, which are the last."""
    earlier = columns.removesuffix(f",{later}")
    headers = (re.escape(each.encode("utf-8-sig")) for each in (columns, earlier))
    return starting(rb"(?:%b)\r?\n" % b"|".join(headers))


def json_with(*forms: set[str]) -> Test:
    """An object that has one of these sets of keys, or a list or an object of such objects."""

    def has_keys(record: object) -> bool:
        return isinstance(record, dict) and any(record.keys() >= keys for keys in forms)

    def test(file: IO[bytes]) -> bool:
        whole = json.loads(file.read(MAX_RECORD_BYTES))
        parts = whole.values() if isinstance(whole, dict) else whole
        return has_keys(whole) or (bool(parts) and all(map(has_keys, parts)))

    return test


def exactly(content: bytes) -> Test:
    """For an output that cannot be told from a user's own file in any other way."""
    return lambda file: file.read(len(content) + 1) == content


def npz_of(*arrays: str) -> Test:
    return lambda file: (
        sorted(zipfile.ZipFile(file).namelist()) == sorted(f"{name}.npy" for name in arrays)
    )


def archive_of(kind: str) -> Test:
    """By its first member alone, so that a damaged one can be made again."""
    return starting(rb'PK\x03\x04.{26}header\.json\{\s*"kind": "%b"' % kind.encode())


def signature(name: str) -> str:
    """What our pictures of this type name as their software."""
    return f"{MAKER}: {name}"


def picture(name: str, endings: tuple[str, ...] = PNG, *, private: bool = False) -> OutputType:
    """Known by its metadata."""
    patterns = {
        ".png": rb"\x89PNG.{,200}tEXtSoftware\x00" + re.escape(signature(name).encode()),
        ".pdf": rb"%%PDF.*/Creator \(%b\)" % MAKER.encode(),
        ".svg": rb"<\?xml.{,%d}<dc:title>%b</dc:title>" % (HEAD_BYTES, MAKER.encode()),
    }
    test = starting(b"|".join(patterns[ending] for ending in endings), within=MAX_RECORD_BYTES)
    return OutputType(name, test, endings, private)


LIVENESS_COLUMNS = "degree,score,margin,reason"
ADVICE_COLUMNS = "quality,advice"
RESULT_COLUMNS = f"{LIVENESS_COLUMNS},{ADVICE_COLUMNS}"
MATCH_COLUMNS = f"line,template,probe,match,reason,{ADVICE_COLUMNS}"
PAIR_COLUMNS = (
    f"line,template,probe,{LIVENESS_COLUMNS},match,integrated,integrated_reason,{ADVICE_COLUMNS}"
)

SCORES = OutputType("file of scores", column_of_scores, COLUMN)
DETAILS = OutputType("--details sheet of scoring", csv_headed(f"line,path,{RESULT_COLUMNS}"), CSV)
LABELLED_DETAILS = OutputType(
    "--details sheet of `evaluate`",
    csv_headed(f"path,label,material,subject,finger,{RESULT_COLUMNS}"),
    CSV,
)
EVALUATION = OutputType(
    "JSON of `evaluate`",
    json_with(
        {"model", "data", "live_images", "fake_images"}, {"sensors", "average", "cross_sensor"}
    ),
    JSON,
)
COMPARISON = OutputType(
    "JSON of `compare`", json_with({"descriptor", "whole_frame", "cross_validated"}), JSON
)
RANKING = OutputType("JSON of `rank`", json_with({"data", "datasets", "entries", "verdict"}), JSON)
STUDY = OutputType("JSON of `study`", json_with({"fingers", "error", "neighbours", "eer"}), JSON)
PAGE = OutputType(
    "page of `evaluate`", starting(rb"<!doctype html>.*<title>Liveness evaluation: "), HTML
)
PAGE_WITH_PRINTS = OutputType(PAGE.name, PAGE.test, HTML, private=True)
RANKING_PAGE = OutputType(
    "page of `rank`", starting(rb"<!doctype html>.*<title>Liveness ranking: "), HTML
)
PLOT = picture("plot", (".png", ".pdf", ".svg"))
EXPLANATION = picture("picture of `explain`", private=True)
PAIR_PICTURE = picture("picture of a pair", private=True)
CSV_TABLE = OutputType(
    "table", starting(rb"\xef\xbb\xbf[^\n]*,%b\r\n" % ",".join(PROVENANCE_COLUMNS).encode()), CSV
)
LATEX_TABLE = OutputType(
    "LaTeX table", starting(rb"%% Made by %b \S+\n\\begin\{table\}" % MAKER.encode()), (".tex",)
)
FEATURES = OutputType(
    "file of features", npz_of("paths", "image", "ok", "features"), (".npz",), private=True
)
BANK = OutputType(
    "filter bank", starting(rb"\x93NUMPY.{4}\{'descr': '<f4'[^}]*\(\d+, (\d+), \1\)"), (".npy",)
)
BUNDLE = OutputType("bundle", archive_of("bundle"), (".fplive", ".zip"))


MATCH_SCORES = OutputType("file of match scores", every_line(rb"-1000|\d{1,3}\.\d\d"), COLUMN)
MATCH_DETAILS = OutputType("--details sheet of `match`", csv_headed(MATCH_COLUMNS), CSV)
PAIR_DETAILS = OutputType(
    "--details sheet of the five-argument form", csv_headed(PAIR_COLUMNS), CSV
)

IDENTITY_COLUMNS = "line,path,finger,match,liveness,reason,quality,advice,person,outcome"
IDENTITIES = OutputType("sheet of `identify`", csv_headed(IDENTITY_COLUMNS, "person,outcome"), CSV)
DUPLICATE_COLUMNS = "finger,other_finger,match"
DUPLICATES = OutputType("sheet of `gallery duplicates`", csv_headed(DUPLICATE_COLUMNS), CSV)
