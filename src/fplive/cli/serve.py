"""`liveness serve`. docs/serve.md has the protocol."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NoReturn

from fplive.cli.options import Parser, say, whole_number
from fplive.cli.requests import Service
from fplive.errors import SetupError
from fplive.limits import MAX_REQUEST_BYTES, MEBIBYTE
from fplive.recognition.detector import Detector
from fplive.recognition.gallery import Gallery
from fplive.recognition.gallery_index import require_stranger_rate
from fplive.recognition.new_print import Voucher

MOST_COMMAS = 10_000  # parsed, a list takes many times the memory of its text


def configure(parser: Parser) -> None:
    parser.epilog = (
        'Answers each line of standard input, such as {"op": "identify", "path": "probe.png"},\n'
        "with one on standard output. The ops are score, verify, identify, add, remove and list."
    )
    add = parser.add_argument
    add("dataset", type=whole_number(0), metavar="N", help="the bundle's dataset number")
    add("gallery", type=Path, metavar="GALLERY", help="the gallery's file")
    add("--create", action="store_true", help="create the gallery if there is none")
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


def _answer(service: Service, line: bytes | None) -> dict[str, Any]:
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
        raise SetupError("an id is text or a whole number")
    return value


def _no_number(text: str) -> NoReturn:
    raise ValueError(f"{text} is no number")
