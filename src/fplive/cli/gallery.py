"""`liveness gallery`."""

import sys
from argparse import SUPPRESS, Namespace
from functools import partial
from pathlib import Path

from fplive.cli.datasets import open_list
from fplive.cli.options import Parser, checked_path, output_of, say, whole_number
from fplive.errors import RefusedPrintError, SetupError
from fplive.io.gallery_file import key_of
from fplive.io.output_types import DUPLICATE_COLUMNS, DUPLICATES
from fplive.io.outputs import check_apart, check_outputs, replacing
from fplive.reports.names import printable
from fplive.reports.sheet import CsvWriter
from fplive.runtime.parallel import progress
from fplive.runtime.processes import workers_for
from fplive.verification.gallery import Gallery
from fplive.verification.new_print import models_for, new_print

FORMS = {
    "add": "GALLERY PRINTS.csv",
    "list": "GALLERY",
    "remove": "GALLERY FINGER...",
    "duplicates": "GALLERY OUTPUT.csv",
}


def configure(parser: Parser) -> None:
    parser.usage = "\n       ".join(
        f"liveness gallery {verb} {rest}" for verb, rest in FORMS.items()
    )
    parser.epilog = (
        "PRINTS.csv has the columns path,finger. Put -- before a name that starts with -."
    )
    add = parser.add_argument
    add("verb", choices=FORMS, help=SUPPRESS)
    add("gallery", type=Path, metavar="GALLERY", help="the gallery's file; `add` creates it")
    add("arguments", nargs="*", help=SUPPRESS)
    add("--dataset", type=whole_number(0), metavar="N", help="add only what this bundle calls live")
    add("--allow-duplicates", action="store_true", help="add a print that matches another name")
    parser.add_shared("--stranger-rate", "--models", "--jobs", "--encoding", "--paths-from")


def run(options: Namespace) -> None:
    verb, words = options.verb, options.arguments
    if not (words if verb == "remove" else len(words) == len(FORMS[verb].split()) - 1):
        raise SetupError(f"call it as liveness gallery {verb} {FORMS[verb]}")
    if verb == "add":
        _add(checked_path(words[0]), options)
        return
    with Gallery(options.gallery, create=False) as gallery:
        if verb == "list":
            sheet = CsvWriter(sys.stdout.buffer, ["finger", "prints"], "utf-8")
            for name, count in gallery.fingers().items():
                sheet.add_row(printable(name) if sys.stdout.isatty() else name, count)
        elif verb == "remove":
            gallery.remove(*words)
            say(f"Removed; {options.gallery} now holds {len(gallery.fingers())} fingers.")
        else:
            _duplicates(gallery, words[0], options)


def _add(listing: Path, options: Namespace) -> None:
    models = models_for(options.dataset, options.models)
    images = open_list(listing, options, fingers=True)
    total, refused = images.check_against(options.gallery), 0
    for entry in images:
        key_of(str(entry.finger))
    with workers_for(total, options.jobs) as workers, Gallery(options.gallery) as gallery:
        prints = workers(partial(new_print, models), (each.path for each in images), 1)
        for entry, new in zip(images, progress(prints, total, "adding"), strict=True):
            try:
                gallery.keep(str(entry.finger), new, options.allow_duplicates)
            except RefusedPrintError as error:
                refused += 1
                say(f"line {entry.line}: {entry.written}: refused: {error}")
        fingers = len(gallery.fingers())
    if refused == total:
        raise SetupError("no print was added; mend or capture again those named above")
    guess = [images.text.encoding_hint] if images.text.guessed else []
    say("; ".join([f"{total - refused} of {total} prints enrolled, {refused} refused", *guess]))
    say(f"{options.gallery} holds {fingers} fingers, and is biometric data.")
    if not models:
        say("Liveness was not checked; --dataset N refuses fakes.")


def _duplicates(gallery: Gallery, name: str, options: Namespace) -> None:
    output = output_of(DUPLICATES)(name)
    check_apart([output], [options.gallery])
    check_outputs(output)
    pairs = gallery.duplicates(options.stranger_rate)
    with replacing(output) as [file]:
        sheet = CsvWriter(file, DUPLICATE_COLUMNS.split(","))
        for pair in pairs:
            sheet.add_row(*pair)
    say(f"{len(pairs)} pairs of names share a finger.")
