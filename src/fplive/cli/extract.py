"""`liveness extract`."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from fplive.arrays import Floats
from fplive.cli.datasets import open_list
from fplive.cli.failures import Failures
from fplive.cli.options import Parser, output_of, say
from fplive.descriptors.banks import Banks
from fplive.descriptors.channel import Channel
from fplive.descriptors.registry import DEFAULT_SPEC
from fplive.errors import CannotJudgeError
from fplive.files.output_types import FEATURES
from fplive.files.outputs import check_outputs
from fplive.liveness.extraction import describer, write_features
from fplive.parallel import Map, progress, workers_for


def configure(parser: Parser) -> None:
    parser.add_argument(
        "listing",
        type=Path,
        metavar="INPUTFILE",
        help="a text file with the path of one image on each line, or a single image",
    )
    parser.add_argument(
        "output", type=output_of(FEATURES), metavar="OUTPUT.npz", help="the NumPy file to write"
    )
    parser.add_argument(
        "--descriptor",
        default=DEFAULT_SPEC,
        metavar="SPEC",
        help="the descriptor whose features are written (default: %(default)s)",
    )
    parser.add_shared("--whole-frame", "--filters", "--jobs", "--encoding", "--paths-from")


def run(options: Namespace) -> None:
    channel = Channel.parse(options.descriptor, Banks(options.filters))
    check_outputs(options.output)
    images = open_list(options.listing, options)
    total = images.check_against(options.output, inputs=[options.filters])
    failures = Failures(images)

    def described(workers: Map) -> Iterator[tuple[str, Floats | None]]:
        results = workers(describer(channel, options.whole_frame), (e.path for e in images), 1)
        for rows, entry in zip(progress(results, total, "describing"), images, strict=True):
            if isinstance(rows, CannotJudgeError):
                failures.add(entry, rows.cause, str(rows))
            yield entry.written, None if isinstance(rows, CannotJudgeError) else rows

    with workers_for(total, options.jobs) as workers:
        write_features(options.output, channel.length, described(workers))
    say(failures.summary(total, "described"))
