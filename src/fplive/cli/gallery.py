"""`liveness gallery`."""

import sys
from argparse import SUPPRESS, Namespace
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

from fplive.cli.datasets import open_list
from fplive.cli.options import Parser, checked_path, output_of, say, whole_number
from fplive.errors import Outcome, RefusedPrintError, SetupError
from fplive.files.lists import Entry
from fplive.files.output_types import DUPLICATE_COLUMNS, DUPLICATES
from fplive.files.outputs import check_apart, check_outputs, replacing
from fplive.files.table import CsvWriter
from fplive.files.text import counted, printable
from fplive.parallel import progress, workers_for
from fplive.recognition.gallery import Gallery
from fplive.recognition.gallery_file import key_of
from fplive.recognition.gallery_index import require_stranger_rate
from fplive.recognition.new_print import NewPrint, Voucher, most_agreed

FORMS = {
    "add": "GALLERY PRINTS.csv",
    "list": "GALLERY",
    "remove": "GALLERY NAME...",
    "duplicates": "GALLERY OUTPUT.csv",
    "backup": "GALLERY COPY",
    "export": "GALLERY FOLDER",
}
EPILOG = """\
`add` enrols the prints in PRINTS.csv, whose columns are path,person,finger or
  path,finger.
`list` prints each finger with the numbers of its prints.
`remove` erases people, such as anna, or fingers, such as anna/right_index. Put
  -- before a NAME that starts with -.
`duplicates` finds the fingers that are enrolled under two names.
`backup` copies the gallery, even while it is in use.
`export` writes an ISO/IEC 19794-2:2005 minutiae record for each print."""


def configure(parser: Parser) -> None:
    parser.usage = "\n       ".join(
        f"liveness gallery {verb} {rest}" for verb, rest in FORMS.items()
    )
    parser.epilog = EPILOG
    add = parser.add_argument
    add("verb", choices=FORMS, help=SUPPRESS)
    add(
        "gallery",
        type=Path,
        metavar="GALLERY",
        help="Use this gallery file, which `add` creates if there is none.",
    )
    add("arguments", nargs="*", help=SUPPRESS)
    add(
        "--dataset",
        type=whole_number(0),
        metavar="N",
        help="Add only the prints that this dataset's bundle finds live.",
    )
    add(
        "--skip-liveness",
        action="store_true",
        help="Add the prints without a liveness check, because someone vouches for them.",
    )
    add(
        "--allow-duplicates",
        action="store_true",
        help="Add a print even if it matches another enrolled finger.",
    )
    add(
        "--print",
        type=whole_number(1),
        action="append",
        default=[],
        metavar="N",
        help="Remove the print that has this number in `list`. You can repeat this option.",
    )
    parser.add_shared("--allow-live-only", "--stranger-rate", "--models")
    parser.add_shared("--jobs", "--encoding", "--paths-from")


def run(options: Namespace) -> None:
    verb, words = options.verb, options.arguments
    complete = len(words) == len(FORMS[verb].split()) - 1 and not options.print
    if not (words or options.print if verb == "remove" else complete):
        raise SetupError(f"call it as liveness gallery {verb} {FORMS[verb]}")
    require_stranger_rate(options.stranger_rate)
    if verb == "add":
        _add(checked_path(words[0]), options)
        return
    gallery = Gallery(options.gallery, create=False)
    if verb == "list":
        _list(gallery)
    elif verb == "remove":
        gallery.remove(*words, prints=options.print)
        say(f"After the removal, {options.gallery} holds {counted(gallery.count(), 'print')}.")
    elif verb == "backup":
        gallery.backup(checked_path(words[0]))
        say(f"Wrote {words[0]}, which is biometric data.")
    elif verb == "export":
        records = counted(len(gallery.export(checked_path(words[0]))), "minutiae record")
        say(f"Wrote {records} into {words[0]}, which now holds biometric data.")
    else:
        _duplicates(gallery, words[0], options)


def _list(gallery: Gallery) -> None:
    people, shown = gallery.people(), printable if sys.stdout.isatty() else str
    sheet = CsvWriter(sys.stdout.buffer, ["finger", "prints", "person", "print_numbers"], "utf-8")
    for person, fingers in people.items():
        for finger, numbers in fingers.items():
            sheet.add_row(shown(finger), len(numbers), shown(person), " ".join(map(str, numbers)))


def _add(listing: Path, options: Namespace) -> None:
    voucher = Voucher.named(
        options.dataset, options.models, options.skip_liveness, options.allow_live_only
    )
    images = open_list(listing, options, fingers=True)
    total, refused = images.check_against(options.gallery), 0
    by_finger: dict[tuple[str | None, str], list[Entry]] = {}
    for entry in images:
        names = entry.person and key_of(entry.person), key_of(str(entry.finger))
        by_finger.setdefault(names, []).append(entry)
    gallery = Gallery(options.gallery)
    if voucher.detector:
        gallery.require_bundle(voucher.detector.card)
    with workers_for(total, options.jobs) as workers:
        paths = (entry.path for entries in by_finger.values() for entry in entries)
        prints = iter(progress(workers(voucher.read, paths, 1), total, "adding"))
        for names, entries in by_finger.items():
            keep = partial(
                gallery.keep,
                *names,
                allow_duplicate=options.allow_duplicates,
                stranger_rate=options.stranger_rate,
            )
            for place, error in _refusals(keep, list(islice(prints, len(entries)))):
                refused += 1
                say(f"line {entries[place].line}: {entries[place].written}: refused: {error}")
    if refused == total:
        raise SetupError(
            "no print was added; correct the lines above, or capture those prints again"
        )
    guess = [images.text.encoding_hint] if images.text.guessed else []
    counts = f"Enrolled {total - refused} of {counted(total, 'print')}"
    say("; ".join([f"{counts}, and refused {refused}" if refused else counts, *guess]))
    say(f"{options.gallery} is biometric data.")


def _refusals(
    keep: Callable[[NewPrint | RefusedPrintError], bool], prints: list[NewPrint | RefusedPrintError]
) -> list[tuple[int, RefusedPrintError]]:
    """Adds one finger's prints. One that matches only a later one is tried again after that."""
    leader = most_agreed(prints)
    errors: dict[int, RefusedPrintError] = {}
    waiting = sorted(range(len(prints)), key=lambda place: place != leader)
    while waiting:
        added = False
        for place in waiting:
            errors.pop(place, None)
            try:
                added |= keep(prints[place])
            except RefusedPrintError as error:
                errors[place] = error
        waiting = [n for n, error in errors.items() if added and error.outcome is Outcome.MISMATCH]
    return sorted(errors.items())


def _duplicates(gallery: Gallery, name: str, options: Namespace) -> None:
    output = output_of(DUPLICATES)(name)
    check_apart([output], [options.gallery])
    check_outputs(output)
    pairs = gallery.duplicates(options.stranger_rate)
    with replacing(output) as [file]:
        sheet = CsvWriter(file, DUPLICATE_COLUMNS.split(","))
        for pair in pairs:
            sheet.add_row(*pair)
    say(f"Found {counted(len(pairs), 'pair')} of names with the same finger.")
