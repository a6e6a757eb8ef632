import io
import struct
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import ROOT, SHARED, needs_shared

from fplive.errors import SetupError
from fplive.matching.iso_record import iso_record
from fplive.matching.results import Template, make_template
from fplive.training.synthetic import GLASS, synthetic_print

SAMPLES = SHARED / "data" / "formats" / "iso-templates"
FRAME = (340, 300)


def parsed(data):
    """Reads any maker's record, and checks what the standard requires of it."""
    file = io.BytesIO(data)

    def read(layout):
        return struct.unpack(layout, file.read(struct.calcsize(layout)))

    assert read(">8sI") == (b"FMR\0 20\0", len(data))
    _, width, height, across, down, count, reserved = read(">5H2B")
    assert (across, reserved) == (down, 0)
    views = []
    for _ in range(count):
        position, number, quality, minutiae = read(">4B")
        x, y, angles, qualities = np.array([read(">2H2B") for _ in range(minutiae)]).T
        types, x = np.divmod(x, 2**14)
        assert position <= 10
        assert max(quality, *qualities) <= 100
        assert x.max() < width
        assert y.max() < height
        file.read(*read(">H"))
        views.append(
            SimpleNamespace(
                position=position,
                number=number >> 4,
                impression=number & 15,
                quality=quality,
                types=types,
                points=x + 1j * y,
                directions=np.exp(-2j * np.pi * angles / 256),
                qualities=qualities,
            )
        )
    assert file.tell() == len(data)
    return SimpleNamespace(width=width, height=height, resolution=across, views=views)


@cache
def drawn(finger):
    return synthetic_print(finger, 1, True, FRAME)


def assert_holds(view, pattern):
    rows, columns, directions, qualities = np.array(pattern.in_image).T
    assert view.points.real == pytest.approx(columns, abs=0.5)
    assert view.points.imag == pytest.approx(rows, abs=0.5)
    assert view.directions == pytest.approx(np.exp(1j * directions), abs=0.013)
    assert view.qualities == pytest.approx(100 * qualities, abs=1)


@needs_shared
def test_most_of_another_extractors_minutiae_are_among_ours():
    found = []
    for name in ("a001_04p", "a001_07p", "b001_04p"):
        stored = Template.from_bytes(make_template(SAMPLES / f"{name}.png").to_bytes())
        record, sample = parsed(iso_record(stored)), parsed((SAMPLES / f"{name}.ist").read_bytes())
        [ours], [theirs] = record.views, sample.views
        near = np.abs(theirs.points[:, None] - ours.points) <= 10
        aligned = np.abs(np.angle(theirs.directions[:, None] / ours.directions, deg=True)) <= 30
        found.extend((near & aligned).any(axis=1))
        assert record.resolution == sample.resolution
        size = sample.width, sample.height
        assert (record.width, record.height) == pytest.approx(size, rel=0.1)
    assert np.mean(found) >= 0.7


def test_a_template_of_format_1_is_exported_with_no_claim_about_types_or_the_finger():
    template = Template.from_bytes((ROOT / "tests/stored/template-1/1_1.bin").read_bytes())
    [view] = parsed(iso_record(template)).views
    assert_holds(view, template.patterns[0])
    assert (view.position, view.impression, view.quality) == (0, 0, template.quality)
    assert not view.types.any()


def test_each_finger_is_a_view_in_the_pixels_of_the_whole_image():
    hand = np.pad(np.hstack([drawn(1), drawn(2)]), ((200, 0), (100, 0)), constant_values=GLASS)
    first, second = make_template(hand).patterns
    record = parsed(iso_record(Template((first, None, second))))
    assert [view.number for view in record.views] == [0, 1]
    assert_holds(record.views[0], first)
    assert_holds(record.views[1], second)
    assert (record.height, record.width) == pytest.approx(hand.shape, abs=30)


@pytest.mark.parametrize(("zoom", "error"), [(0.5, 0.15), (0.9, 0), (1, 0), (1.1, 0), (2, 0.15)])
def test_the_resolution_is_500_dpi_unless_the_ridges_rule_that_out(zoom, error):
    image = cv2.resize(drawn(1), None, None, zoom, zoom, cv2.INTER_CUBIC)
    expected = pytest.approx(197 * zoom, rel=error) if error else 197
    assert parsed(iso_record(make_template(image))).resolution == expected


def test_what_no_record_can_hold_is_refused():
    [finger] = make_template(drawn(1)).patterns
    assert len(parsed(iso_record(Template((finger,) * 16))).views) == 16
    for patterns in [(finger,) * 17, (replace(finger, origin=2**14 - 100 + 0j),)]:
        with pytest.raises(SetupError, match="crop the image"):
            iso_record(Template(patterns))
    with pytest.raises(SetupError, match=r"refused template.*no fingerprint"):
        iso_record(make_template(np.full(FRAME, 255, np.uint8)))
