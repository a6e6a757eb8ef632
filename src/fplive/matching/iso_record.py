"""A template as an ISO/IEC 19794-2:2005 finger minutiae record, which other matchers read.

Minutiae keep their places in the pixels of the original image. A template holds neither that
image's size nor its resolution, so `_extent` and `_resolution` derive them. Nor does it say which
finger it shows, or how that was captured: the position is "unknown", and the impression type, which
has no such value, is a plain live scan.
"""

import math
import struct
from collections.abc import Sequence
from statistics import median

from fplive.errors import SetupError
from fplive.matching.normalised import USUAL_PERIOD
from fplive.matching.pattern import Minutia, Pattern
from fplive.matching.results import Template

MAGIC, VERSION = b"FMR\0", b" 20\0"
# The magic, version, length, equipment, width, height, both resolutions and the number of views:
HEADER = struct.Struct(">4s4sI5HBx")
# The finger's position, the view's number and impression type, its quality, its minutiae's number:
VIEW = struct.Struct(">4B")
MINUTIA = struct.Struct(">2H2B")  # the type and x, y, the angle and the quality
NO_EXTENDED_DATA = bytes(2)
UNKNOWN_EQUIPMENT = UNKNOWN_FINGER = PLAIN_LIVE_SCAN = 0
OTHER_TYPE = 0  # the extractor does not tell ridge endings from bifurcations
MAX_VIEWS = 16  # of one finger position
COORDINATE_BITS = 14
ANGLE_STEPS = 256

USUAL_DPI = 500
USUAL_PERIODS = (6.0, 12.0)  # in pixels: fine and coarse ridges at that resolution
CENTIMETRES_PER_INCH = 2.54


def iso_record(template: Template) -> bytes:
    """One record, with a view for each finger. Raises `SetupError` if no record can hold it."""
    if not template:
        raise SetupError(f"a refused template cannot be exported ({template.reason}); scan again")
    fingers = [pattern for pattern in template.patterns if pattern]
    width, height = _extent(fingers)
    if len(fingers) > MAX_VIEWS or max(width, height) > 2**COORDINATE_BITS:
        raise SetupError(
            f"an ISO record holds at most {MAX_VIEWS} fingers, within {2**COORDINATE_BITS} pixels "
            "of the image's top and left; crop the image to one finger and enrol it again"
        )
    views = b"".join(
        _view(number, finger, template.quality or 0) for number, finger in enumerate(fingers)
    )
    resolution = _resolution(fingers)
    image = width, height, resolution, resolution
    length = HEADER.size + len(views)
    return HEADER.pack(MAGIC, VERSION, length, UNKNOWN_EQUIPMENT, *image, len(fingers)) + views


def _extent(fingers: Sequence[Pattern]) -> tuple[int, int]:
    """The width and height from the image's top left corner to the end of the fingers' cells.

    That holds every minutia, and leaves out only the background to the right and below.
    """
    corners = []
    for finger in fingers:
        rows, columns = finger.cells.quality.shape
        corners.append(finger.origin + finger.pitch * 2 * complex(columns, rows))
    return math.ceil(max(c.real for c in corners)), math.ceil(max(c.imag for c in corners))


def _resolution(fingers: Sequence[Pattern]) -> int:
    """In pixels a centimetre, from the ridge period.

    Fingers differ in period far more than common scanners do in resolution, so any period that
    fits 500 dpi is taken as that. For another, the finger is taken to have the usual ridges.
    """
    period = median(finger.period for finger in fingers)
    finest, coarsest = USUAL_PERIODS
    scale = 1 if finest <= period <= coarsest else period / USUAL_PERIOD
    return round(scale * USUAL_DPI / CENTIMETRES_PER_INCH)


def _view(number: int, finger: Pattern, quality: int) -> bytes:
    minutiae = finger.in_image
    head = VIEW.pack(UNKNOWN_FINGER, number << 4 | PLAIN_LIVE_SCAN, quality, len(minutiae))
    return head + b"".join(map(_minutia, minutiae)) + NO_EXTENDED_DATA


def _minutia(minutia: Minutia) -> bytes:
    # The standard's angles point to the same side as ours, but turn anticlockwise.
    angle = round(-minutia.direction / math.tau * ANGLE_STEPS) % ANGLE_STEPS
    typed_x = OTHER_TYPE << COORDINATE_BITS | round(minutia.column)
    return MINUTIA.pack(typed_x, round(minutia.row), angle, math.ceil(100 * minutia.quality))
