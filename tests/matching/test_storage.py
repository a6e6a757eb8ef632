import json
import struct
import tracemalloc
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from helpers import BIOMETRIKA, needs_shared

from fplive.errors import SetupError
from fplive.matching import storage
from fplive.matching.cells import Cells
from fplive.matching.results import Template, make_template, match
from fplive.matching.storage import decode_cells, encode_cells
from fplive.matching.wave import Wave
from fplive.ridges.quality import Advice
from fplive.training.synthetic import synthetic_print


@cache
def template_of(finger, capture=1):
    return make_template(synthetic_print(finger, capture, True, (340, 300)))


def contents(pattern):
    parts = (pattern.minutiae, pattern.descriptors, pattern.cells)
    arrays = [(a.dtype, a.shape, a.tobytes()) for part in parts for a in vars(part).values()]
    return arrays, pattern.origin, pattern.pitch, pattern.period, pattern.density


@pytest.mark.parametrize("finger", [1, 2, 3])
def test_a_template_comes_back_bit_for_bit(finger):
    template = template_of(finger)
    back = Template.from_bytes(template.to_bytes())
    assert contents(back.patterns[0]) == contents(template.patterns[0])
    assert match(back, template_of(1, 2)) == match(template, template_of(1, 2))


def test_a_refused_template_cannot_be_stored():
    with pytest.raises(SetupError, match=r"refused template.*no fingerprint"):
        make_template(np.full((300, 300), 255, np.uint8)).to_bytes()


def sealed(data):
    return bytes(data) + struct.pack("<I", zlib.crc32(data))


@pytest.mark.parametrize(("quality", "advice"), [(None, None), (100, None), *enumerate(Advice)])
def test_the_fingers_keep_their_places_and_the_capture_its_quality(quality, advice):
    hand = (*template_of(2).patterns, None, *template_of(1).patterns)
    back = Template.from_bytes(Template(hand, quality=quality, advice=advice).to_bytes())
    assert (back.quality, back.advice, back.patterns[1]) == (quality, advice, None)
    assert match(back, template_of(1, 2)).template_finger == 2


@needs_shared
def test_real_prints_take_a_few_kilobytes():
    paths = sorted((BIOMETRIKA / "validation" / "Live").iterdir())[::10]
    assert max(len(make_template(path).to_bytes()) for path in paths) < 6000


def test_the_largest_template_of_the_least_regular_cells_can_be_read():
    normal, phase = np.random.default_rng(0).integers(0, 256, (2, 448, 448), np.uint8)
    cells = Cells.coarsened(Wave(normal, phase, normal[1::2, ::2] | 64))
    back = decode_cells(encode_cells(cells), (224, 224))
    assert all(map(np.array_equal, vars(back).values(), vars(cells).values()))
    pattern = replace(template_of(1).patterns[0], cells=cells)
    assert len(Template((pattern,)).to_bytes()) < 50_000
    assert len(Template.from_bytes(Template((pattern,) * 64).to_bytes()).patterns) == 64
    with pytest.raises(SetupError, match="too many fingers"):
        Template((pattern,) * 65).to_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"", "cut short"),
        (lambda data: data[:5], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data + b"\n", "checksum"),
        (lambda data: data[:50] + bytes([data[50] ^ 1]) + data[51:], "checksum"),
        (lambda data: b"\x89PNG" + data, "not an fplive template"),
        (lambda data: data.hex(), "str, not bytes"),
        (lambda data: data + bytes(storage.MAX_TEMPLATE_BYTES), "larger than 5 MiB"),
        (lambda data: data[:4] + b"\2" + data[5:], "format 2.*upgrade fplive"),
        (lambda data: sealed(data[:-4] + b"more"), "another program"),
        (lambda data: sealed(data[:8] + b"\0"), "another program"),
    ],
)
def test_other_bytes_are_refused_with_the_cause(change, cause):
    with pytest.raises(SetupError, match=cause):
        Template.from_bytes(change(template_of(1).to_bytes()))


def test_wrong_values_under_a_right_checksum_are_refused_or_can_be_matched():
    data, random, refused = template_of(1).to_bytes()[:-4], np.random.default_rng(0), 0
    for place in [*range(80), *random.integers(80, len(data), 80)]:
        changed = bytearray(data)
        changed[place] ^= int(random.integers(1, 256))
        try:
            template = Template.from_bytes(sealed(changed))
        except SetupError:
            refused += 1
        else:
            assert 0 <= match(template, template_of(1, 2)).score <= 100
    assert refused > 20


def test_cells_that_unpack_to_far_too_much_are_not_unpacked():
    packed = zlib.compress(bytes(20_000_000), 1, -15)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="does not end"):
            decode_cells(packed, (224, 224))
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_templates_of_format_1_keep_their_decisions():
    folder = Path(__file__).parents[1] / "stored" / "template-1"
    answers = json.loads((folder / "answers.json").read_text())
    stored = {name: Template.from_bytes((folder / name).read_bytes()) for name in answers["scores"]}
    first = stored["1_1.bin"]
    assert (first.quality, len(first.minutiae)) == (answers["quality"], answers["minutiae"])
    scores = {name: match(first, other).score for name, other in stored.items()}
    assert [s >= 50 for s in scores.values()] == [s >= 50 for s in answers["scores"].values()]
    assert match(first, template_of(1, 2)).accepted
    assert not match(first, template_of(2, 2)).accepted
