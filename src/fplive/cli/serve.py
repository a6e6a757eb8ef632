"""`liveness serve`: reads the lines, and answers each request. docs/serve.md has the protocol."""

import base64
import json
import string
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NoReturn, TypeAlias

import numpy as np

from fplive.cli.options import Parser, say
from fplive.errors import Outcome, RefusedPrintError, SetupError
from fplive.images.loading import Source
from fplive.limits import FALSE_MATCH_RATE, MAX_REQUEST_BYTES, MEBIBYTE
from fplive.liveness.result import Result
from fplive.recognition.detector import Detector
from fplive.recognition.gallery import Gallery
from fplive.recognition.gallery_index import require_stranger_rate
from fplive.recognition.new_print import Voucher

MOST_COMMAS = 10_000  # parsed, a list takes many times the memory of its text

EPILOG = """\
Each line of standard input is a request, such as {"op": "identify", "path":
"a.png"}, and gets one line of standard output as its answer. The op is one of
score, verify, identify, add, remove and list."""


def configure(parser: Parser) -> None:
    parser.epilog = EPILOG
    add = parser.add_argument
    parser.add_shared("dataset")
    add("gallery", type=Path, metavar="GALLERY", help="Use this gallery file.")
    add("--create", action="store_true", help="Create the gallery if there is none.")
    parser.add_shared("--stranger-rate", "--models", "--allow-live-only")


def run(options: Namespace) -> None:
    require_stranger_rate(options.stranger_rate)
    detector = Detector(options.dataset, options.models)
    voucher = Voucher(detector, options.allow_live_only)
    if not (options.create or options.gallery.exists()):
        raise SetupError(f"there is no gallery {options.gallery}; add --create to start a new one")
    answers, sys.stdout = sys.stdout.buffer, sys.stderr  # a stray print must not pass for an answer
    with Gallery(options.gallery, create=options.create) as gallery:
        gallery.require_bundle(detector.card)
        service = Service(detector, voucher, gallery, options.stranger_rate)
        say(f"Model: {detector.card}", "Ready.")
        for line in _lines(sys.stdin.buffer):
            answers.write(json.dumps(_answer(service, line)).encode() + b"\n")
            answers.flush()


def _lines(file: IO[bytes]) -> Iterator[bytes | None]:
    """None stands for a line that is too long, which is never held whole."""
    while line := file.readline(MAX_REQUEST_BYTES):
        if len(line) < MAX_REQUEST_BYTES or line.endswith(b"\n"):
            yield line
            continue
        while line and not line.endswith(b"\n"):
            line = file.readline(MEBIBYTE)
        yield None


def _answer(service: "Service", line: bytes | None) -> dict[str, Any]:
    tag = {}
    try:
        request = _parsed(line)
        if "id" in request:
            tag["id"] = _checked_id(request.pop("id"))
        return {**tag, "ok": True, **service.answer(request)}
    except (SetupError, OSError, ValueError) as error:
        return {**tag, "ok": False, "error": str(error)}


def _parsed(line: bytes | None) -> dict[str, Any]:
    if line is None:
        raise SetupError(f"the line is over {MAX_REQUEST_BYTES // MEBIBYTE} MiB")
    if line.count(b",") > MOST_COMMAS:
        raise SetupError("the line holds a long list; give an image's bytes or pixels as `base64`")
    try:
        request = json.loads(line.decode("utf-8-sig"), parse_constant=_no_number)
    except (ValueError, RecursionError) as error:
        raise SetupError(f"the line is not JSON in UTF-8: {error}") from None
    if not isinstance(request, dict):
        raise SetupError('a request is a JSON object, such as {"op": "list"}')
    return request


def _checked_id(value: object) -> object:
    if value is not None and not isinstance(value, str | int):
        raise SetupError("an id must be text or a whole number")
    return value


def _no_number(text: str) -> NoReturn:
    raise ValueError(f"{text} is not a number")


Json: TypeAlias = dict[str, Any]

IMAGE: dict[str, type] = {"path": str, "base64": str, "width": int, "height": int}
TEMPLATE = {f"template_{name}": kind for name, kind in IMAGE.items()}
NAMES: dict[str, type] = {"person": str, "finger": str}
# Each op's fields, and their types.
FIELDS: dict[str, dict[str, type]] = {
    "score": IMAGE,
    "verify": {**IMAGE, **NAMES, **TEMPLATE, "false_match_rate": float},
    "identify": {**IMAGE, "stranger_rate": float},
    "add": {**IMAGE, **NAMES, "allow_duplicate": bool},
    "remove": {**NAMES, "print": int},
    "list": {},
}
FROM_BASE64URL = bytes.maketrans(b"-_", b"+/")
TYPE_NAMES = {
    str: "text",
    int: "a whole number",
    float: "a share, such as 0.001",
    bool: "true or false",
}


@dataclass(frozen=True)
class Service:
    detector: Detector
    voucher: Voucher
    gallery: Gallery
    stranger_rate: float

    def answer(self, request: Json) -> Json:
        """Raises `SetupError` for a wrong request. A bad image is an answer, as in Python."""
        op = request.pop("op", None)
        if not isinstance(op, str) or op not in FIELDS:
            raise SetupError(f"give an `op`, one of {', '.join(FIELDS)}")
        for name, value in request.items():
            if name not in FIELDS[op]:
                raise SetupError(f"{op} takes no {name[:40]!r}, only: id {' '.join(FIELDS[op])}")
            if type(value) is not FIELDS[op][name]:
                raise SetupError(f"`{name}` must be {TYPE_NAMES[FIELDS[op][name]]}")
        answer: Json = getattr(self, f"_{op}")(request)
        return answer

    def _score(self, request: Json) -> Json:
        result = self.detector.score(_image(request))
        return _judged(result, result) | {"degree": result.degree, "reason": result.objection}

    def _verify(self, request: Json) -> Json:
        names, rate = _names(request), request.get("false_match_rate", FALSE_MATCH_RATE)
        if bool(names) == bool(request.keys() & TEMPLATE.keys()):
            raise SetupError(
                "give either a `person` or `finger`, or else `template_path` or `template_base64`"
            )
        if names:
            self.gallery.require_bundle(self.detector.card)
        template = self.gallery.template(**names) if names else _image(request, "template_")
        found = self.detector.verify(template, _image(request), false_match_rate=rate)
        person = names.get("person") if found else None
        return _judged(found, found.liveness) | {
            "degree": found.degree,
            "match": found.match,
            "person": person,
        }

    def _identify(self, request: Json) -> Json:
        rate = request.get("stranger_rate", self.stranger_rate)
        # The bundle was checked for real fakes at the start.
        found = self.detector.identify(self.gallery, _image(request), rate, allow_live_only=True)
        return _judged(found, found.liveness) | {
            "person": found.person,
            "finger": found.name,
            "match": found.score,
        }

    def _add(self, request: Json) -> Json:
        if "finger" not in request:
            raise SetupError("give the `finger`'s name")
        new, allowed = (
            self.voucher.read(_image(request)),
            request.get("allow_duplicate", False),
        )
        try:
            self.gallery.keep(
                request.get("person"), request["finger"], new, allowed, self.stranger_rate
            )
        except RefusedPrintError as error:
            other = error.duplicate_of and dict(zip(NAMES, error.duplicate_of, strict=True))
            return _added(error.outcome, error.reason, error.advice, other)
        return _added(Outcome.ACCEPTED)

    def _remove(self, request: Json) -> Json:
        if bool(_names(request)) == ("print" in request):
            raise SetupError("give a `person`, a `finger` or both, or else a `print`'s number")
        self.gallery.remove(
            **_names(request), prints=[request["print"]] if "print" in request else []
        )
        return {}

    def _list(self, request: Json) -> Json:
        fingers = [
            {"person": person, "finger": finger, "prints": len(numbers), "print_numbers": numbers}
            for person, own in self.gallery.people().items()
            for finger, numbers in own.items()
        ]
        return {"fingers": fingers}


def _added(outcome: Outcome, reason: str = "", advice: object = None, other: object = None) -> Json:
    verdict = {"accepted": outcome is Outcome.ACCEPTED, "outcome": outcome}
    return verdict | {"reason": reason, "advice": advice, "duplicate_of": other}


def _judged(found: Any, liveness: Result) -> Json:
    return {
        "accepted": found.accepted,
        "outcome": found.outcome,
        "liveness": liveness.degree,
        "cause": found.cause,
        "reason": found.reason,
        "quality": liveness.quality,
        "advice": liveness.advice,
    }


def _names(request: Json) -> dict[str, str]:
    return {name: request[name] for name in NAMES if name in request}


def _image(request: Json, prefix: str = "") -> Source:
    path, text, width, height = (request.get(prefix + name) for name in IMAGE)
    if (path is None) == (text is None):
        raise SetupError(f"give the image as either `{prefix}path` or `{prefix}base64`")
    if (width is None) != (height is None) or (width is not None and text is None):
        raise SetupError(f"raw pixels need `{prefix}base64`, `{prefix}width` and `{prefix}height`")
    if text is None:
        return str(path)
    try:
        data = _from_base64(text)
    except ValueError as error:
        raise SetupError(f"`{prefix}base64` is not base64: {error}") from None
    if width is None or height is None:
        return data
    if min(width, height) < 1 or width * height != len(data):
        raise SetupError(
            f"{len(data)} bytes are not {width} x {height} pixels of 8 bits; for an image file, "
            f"leave out `{prefix}width` and `{prefix}height`"
        )
    return np.frombuffer(data, np.uint8).reshape(height, width)


def _from_base64(text: str) -> bytes:
    """As browsers, MIME encoders and web tokens write it, too."""
    letters = text.rpartition(",")[2].encode("ascii")
    letters = letters.translate(FROM_BASE64URL, string.whitespace.encode())
    return base64.b64decode(letters + b"=" * (-len(letters) % 4), validate=True)
