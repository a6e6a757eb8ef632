"""`liveness explain`."""

from argparse import SUPPRESS, Namespace
from pathlib import Path

from fplive.arrays import Grey
from fplive.cli.options import Parser, checked_path, claimed, show
from fplive.errors import CannotJudgeError, SetupError
from fplive.evaluation.explanation import explain, headline
from fplive.evaluation.pair_picture import pair_picture
from fplive.files.output_types import PAIR_PICTURE
from fplive.files.outputs import Output, check_apart, check_outputs, write_together
from fplive.files.text import counted
from fplive.images.loading import load_grey
from fplive.matching.results import Template, match
from fplive.recognition.detector import Detector

FORMS = ("liveness explain N IMAGE OUTPUT.png", "liveness explain [N] TEMPLATE PROBE OUTPUT.png")


def configure(parser: Parser) -> None:
    parser.usage = "\n       ".join(f"{form} [options]" for form in FORMS)
    parser.epilog = (
        "N is the bundle's dataset number. The first form draws which areas of a print look live\n"
        "and which look fake. The second draws the matched minutiae of two prints. With N, it\n"
        "also prints the probe's liveness degree and the integrated score."
    )
    parser.add_argument("arguments", nargs="*", help=SUPPRESS)
    parser.add_argument(
        "--enrolment",
        type=Path,
        metavar="FILE",
        help="use the user-specific bundle with the fingers enrolled in this file",
    )
    parser.add_argument(
        "--finger", metavar="NAME", help="name the enrolled finger that the print claims to be"
    )
    parser.add_shared("--models", "--jobs")


def run(options: Namespace) -> None:
    words = options.arguments
    numbered = bool(words) and words[0].isdecimal()
    if len(words) != 3 and not (numbered and len(words) == 4):
        raise SetupError(f"call it as {FORMS[0]}, or as {FORMS[1]}")
    if (options.enrolment is None) != (options.finger is None):
        raise SetupError("--enrolment FILE and --finger NAME go together; give both")
    if options.enrolment and not numbered:
        raise SetupError("--enrolment needs the bundle's dataset number before the images")
    *images, output = map(checked_path, words[1:] if numbered else words)
    detector = Detector(int(words[0]), options.models, options.enrolment) if numbered else None
    shift = detector.shift(options.finger) if detector else None
    if isinstance(shift, CannotJudgeError):
        raise SetupError(f"{shift.detail} {options.enrolment}; give --finger an enrolled name")
    picture = claimed(Output(output, PAIR_PICTURE))
    if picture.is_file and output.suffix.lower() != ".png":
        raise SetupError(f"the picture is a PNG; give {output} the ending .png")
    if detector and len(images) == 1:
        try:
            found = explain(detector, images[0], output, finger=options.finger, jobs=options.jobs)
        except CannotJudgeError as error:
            raise _undrawable(images[0], str(error)) from error
        show([headline(found)])
    else:
        _draw_pair(detector, images, picture, options.finger)


def _draw_pair(
    detector: Detector | None, paths: list[Path], output: Output, finger: str | None
) -> None:
    check_apart([output], paths)
    check_outputs(output)
    first, second = images = [_loaded(path) for path in paths]
    template, probe = map(_template, paths, images)
    found = match(template, probe)
    write_together({output: pair_picture(first, second, template, probe, found)})
    verdict = "the same finger" if found.accepted else "no match"
    paired = counted(len(found.pairs), "pair of minutiae", "pairs of minutiae")
    show([f"Match score {found.score:.2f}: {verdict}, with {paired}"])
    if detector:
        result = detector.verify(first, second, finger)
        degrees = f"Liveness degree {result.liveness.degree}, integrated score {result.degree}"
        show([f"{degrees}: {result.reason or 'accepted'}"])


def _loaded(path: Path) -> Grey:
    try:
        return load_grey(path)
    except CannotJudgeError as error:
        raise _undrawable(path, str(error)) from error


def _template(path: Path, image: Grey) -> Template:
    template = Template.of(image)
    if not template:
        raise _undrawable(path, template.reason)
    return template


def _undrawable(path: Path, reason: str) -> SetupError:
    return SetupError(f"{path} gets -1000, and cannot be drawn: {reason}")
