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
from fplive.detector.extraction import describe_all
from fplive.errors import CannotJudgeError
from fplive.io.output_types import FEATURES
from fplive.io.outputs import check_outputs
from fplive.reports.features import write_features
from fplive.runtime.parallel import progress


def configure(parser: Parser) -> None:
    parser.add_argument("listing", type=Path, metavar="INPUTFILE", help="one image path a line")
    parser.add_argument("output", type=output_of(FEATURES), metavar="OUTPUT.npz")
    parser.add_argument(
        "--descriptor", default=DEFAULT_SPEC, metavar="SPEC", help="default: %(default)s"
    )
    parser.add_shared("--whole-frame", "--filters", "--jobs", "--encoding", "--paths-from")


def run(options: Namespace) -> None:
    channel = Channel.parse(options.descriptor, Banks(options.filters))
    check_outputs(options.output)
    images = open_list(options.listing, options)
    total = images.check_against(options.output, inputs=[options.filters])
    failures = Failures(images)
    results = describe_all(
        channel, options.whole_frame, (entry.path for entry in images), options.jobs
    )

    def described() -> Iterator[tuple[str, Floats | None]]:
        for rows, entry in zip(progress(results, total, "describing"), images, strict=True):
            if isinstance(rows, CannotJudgeError):
                failures.add(entry, rows.cause, str(rows))
            yield entry.written, None if isinstance(rows, CannotJudgeError) else rows

    write_features(options.output, channel.length, described())
    say(failures.summary(total, "described"))
