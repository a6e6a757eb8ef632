import base64
import io
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
import zlib

import cv2
import numpy as np
import pytest
from helpers import BIOMETRIKA, SHARED, needs_shared
from image_files import (
    bit_packed,
    chunk,
    every_format,
    finger_record,
    finger_record_2011,
    netpbm,
    packed_tiff,
    png,
    saved,
    tiff,
    unfiltered,
)
from PIL import Image, ImageFile

from fplive import Detector, limits
from fplive.errors import CannotJudgeError, Cause
from fplive.images.formats import SUFFIXES
from fplive.images.loading import load_grey, queued, require_many, snapshot
from fplive.training.synthetic import synthetic_print

GREY = synthetic_print(1, 1, live=True)
DEEP = GREY.astype(np.uint16)
FILES = every_format(GREY)


def refused(source, cause=Cause.UNREADABLE):
    with pytest.raises(CannotJudgeError) as raised:
        load_grey(source)
    assert raised.value.cause is cause
    return raised.value.detail


def assert_is_the_print(source):
    np.testing.assert_array_equal(load_grey(source), GREY, strict=True)


def reversed_palette():
    image = Image.fromarray(255 - GREY)
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    return image


IMAGES = {
    **{mode: Image.fromarray(GREY).convert(mode) for mode in ("L", "RGB", "RGBA", "LA", "P")},
    "reversed palette": reversed_palette(),
    "16 bits": Image.fromarray(DEEP * 257),
    "16 bits, shifted": Image.fromarray(DEEP << 8),
    "12 bits in 16": Image.fromarray(DEEP << 4),
    "8 bits in 16": Image.fromarray(DEEP),
    "ink in the alpha channel": Image.fromarray(np.dstack([0 * GREY, 255 - GREY])),
}
STORED = [
    *((name, kind) for name in IMAGES for kind in ("PNG", "TIFF")),
    *((name, "BMP") for name in ("L", "RGB", "RGBA", "P", "reversed palette")),
    *((name, "JPEG2000") for name in IMAGES if IMAGES[name].mode not in ("P", "LA")),
    *((name, "PPM") for name in ("L", "RGB", "16 bits")),
]


@pytest.mark.parametrize(("name", "kind"), STORED)
def test_the_same_pixels_decode_alike_under_any_extension(tmp_path, name, kind):
    IMAGES[name].save(tmp_path / "print.jpg", kind)
    np.testing.assert_array_equal(load_grey(tmp_path / "print.jpg"), GREY)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jp2"])
@pytest.mark.parametrize(
    ("channels", "gain"), [(3, 257), (3, 16), (3, 1), (4, 257), (4, 16), (4, 1)]
)
def test_colour_of_16_bits(tmp_path, suffix, channels, gain):
    planes = [DEEP * gain] * 3 + [np.full_like(DEEP, 65535)]
    lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if suffix == ".jp2" else []
    cv2.imwrite(str(tmp_path / f"print{suffix}"), np.dstack(planes[:channels]), lossless)
    np.testing.assert_array_equal(load_grey(tmp_path / f"print{suffix}"), GREY)


@pytest.mark.parametrize("pixels", [255 - GREY, 65535 - DEEP * 257])
def test_a_tiff_in_which_zero_is_white(pixels):
    assert_is_the_print(tiff(pixels, photometric="miniswhite"))


def test_a_transparent_colour_lies_on_white(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "print.png", transparency=200)
    np.testing.assert_array_equal(
        load_grey(tmp_path / "print.png"), np.where(GREY == 200, 255, GREY)
    )


@pytest.mark.parametrize("kind", ["JPEG", "WSQ"])
def test_lossy_formats_come_close(tmp_path, kind):
    Image.fromarray(GREY).save(tmp_path / "print", kind)
    assert np.abs(load_grey(tmp_path / "print") - GREY.astype(int)).mean() < 8


@pytest.mark.parametrize("gain", [257, 16, 1])
def test_a_ppm_of_16_bits(gain):
    data = cv2.imencode(".ppm", np.dstack([DEEP * gain] * 3))[1].tobytes()
    assert_is_the_print(data)
    refused(data[:-40])


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_cut_jpeg_is_unreadable_even_with_its_end_in_place(mode, options):
    data = saved(GREY, "JPEG", mode, quality=95, **options)
    np.testing.assert_array_equal(load_grey(data + b"a trailer"), load_grey(data))
    for length in (len(data) // 3, len(data) // 2, len(data) * 9 // 10):
        refused(data[:length] + data[-2:])
        refused(data[:length] + data[-50:])


@pytest.mark.parametrize("forgiving", [False, True])
@pytest.mark.parametrize("kind", FILES)
@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_a_cut_file_is_unreadable_whatever_pillow_was_told(monkeypatch, capfd, kind, forgiving):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", forgiving)
    data = FILES[kind]()
    assert np.abs(load_grey(data) - GREY.astype(int)).mean() < 8
    for length in (3, 20, len(data) // 2, len(data) * 2 // 3, len(data) - 40):
        refused(data[:length])
    assert ImageFile.LOAD_TRUNCATED_IMAGES is forgiving
    assert "tiff" in kind or capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "JPEG2000", "GIF", "TGA"])
def test_a_pillow_image_of_a_cut_file_is_unreadable(monkeypatch, kind):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    data = saved(GREY, kind)
    assert "truncated" in refused(Image.open(io.BytesIO(data[: len(data) * 2 // 3])))


@pytest.mark.parametrize("kind", ["png", "rgb png", "palette png", "keyed png", "deep png"])
def test_any_changed_byte_of_a_png_is_noticed_or_harmless(monkeypatch, capfd, kind):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    data, noticed = FILES[kind](), 0
    for place in [*range(8, 45), *np.random.default_rng(0).integers(len(data), size=30)]:
        broken = bytearray(data)
        broken[place] ^= 0x10
        try:
            assert_is_the_print(broken)
        except CannotJudgeError:
            noticed += 1
    assert noticed > 60
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("colour", "pixels"), [(0, GREY), (2, np.dstack([GREY] * 3))])
def test_a_png_whose_chunks_are_sound_may_still_be_broken(colour, pixels):
    def holding(compressed):
        return png(*GREY.shape[::-1], 8, colour, compressed)

    rows = unfiltered(pixels)
    whole = zlib.compress(rows)
    assert_is_the_print(holding(whole))
    for broken in (zlib.compress(unfiltered(pixels[:-1])), zlib.compress(b"\5" + rows[1:])):
        refused(holding(broken))
    refused(holding(whole[:-4] + bytes(4)))
    refused(holding(whole[:-100]))


def test_an_interlaced_png():
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    parts = [GREY[top::down, left::across] for top, left, down, across in [*passes, (1, 0, 2, 1)]]
    rows = zlib.compress(b"".join(map(unfiltered, parts)))
    assert_is_the_print(png(*GREY.shape[::-1], 8, 0, rows, interlaced=True))


def test_a_faulty_colour_profile_passes_in_silence(capfd):
    rows = zlib.compress(unfiltered(GREY))
    assert_is_the_print(png(*GREY.shape[::-1], 8, 0, rows, iCCP=b"x\0\0" + zlib.compress(b"x")))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *itertools.product(["PNG", "TIFF", "array"], ["RGB", "RGBA", "LA"]),
        *itertools.product(["PNG", "TIFF", "BMP"], ["P"]),
        *itertools.product(["BMP", "JPEG2000"], ["RGB"]),
    ],
)
def test_colour_and_transparency_give_pillows_greys(kind, mode):
    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(301, 299, 4), dtype="u1"))
    image = noise.convert("RGB").quantize() if mode == "P" else noise.convert(mode)
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    source = np.asarray(image) if kind == "array" else saved(image, kind)
    np.testing.assert_array_equal(load_grey(source), on_white.convert("L"))


def test_a_bmp_stored_from_the_top():
    data = bytearray(saved(GREY[::-1], "BMP"))
    data[22:26] = (-len(GREY)).to_bytes(4, "little", signed=True)
    assert_is_the_print(data)


def test_a_bmp_is_sized_up_before_it_is_decoded():
    data = saved(GREY, "BMP")
    refused(data[:18] + (100_000).to_bytes(4, "little") + data[22:], Cause.TOO_LARGE)


def test_the_usual_files_need_no_pillow(tmp_path):
    for kind in ("png", "rgb png", "palette png", "jp2", "record"):
        (tmp_path / kind).write_bytes(FILES[kind]())
    program = (
        "import os, sys; from fplive import Detector; from fplive.images.loading import load_grey;"
        "[load_grey(entry) for entry in os.scandir(sys.argv[1])]; assert 'PIL' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)


@pytest.mark.parametrize(
    ("pixels", "strays"),
    [
        (DEEP, [256, 4096, 65535]),
        (DEEP << 4, [4096, 65535]),
        (DEEP.astype(np.int32) * 257, [-1, 1 << 16, 1 << 30]),
        (GREY.astype(np.float32) / 255, [1.0001, -0.0001, 255, np.nan, np.inf, -np.inf]),
        (GREY.astype(np.float32), [-1, 300, 1e30, np.nan]),
        (np.dstack([DEEP << 4] * 3), [65535]),
    ],
)
def test_a_stray_value_takes_its_neighbours_and_changes_nothing_else(pixels, strays):
    expected = GREY.copy()
    for stray in strays:
        broken = pixels.copy()
        broken[100, 90] = stray
        for source in (broken, tiff(broken)):
            found = load_grey(source)
            expected[100, 90] = found[100, 90]
            np.testing.assert_array_equal(found, expected)
            assert found[100, 90] in np.delete(GREY[99:102, 89:92], 4)


def test_a_hot_column_and_overshoot_leave_the_range_alone():
    column = DEEP.copy()
    column[:, 0] = 65535
    np.testing.assert_array_equal(load_grey(column)[:, 1:], GREY[:, 1:])
    stretched = (GREY - GREY.min()) / np.ptp(GREY) * 1.4 - 0.2
    np.testing.assert_allclose(load_grey(stretched), 255 * stretched.clip(0, 1), atol=0.51)


@pytest.mark.parametrize("pixels", [GREY / 127 - 1, GREY * np.nan, GREY * 1e6, GREY.astype(str)])
def test_values_that_are_no_grey_levels(pixels):
    assert refused(pixels) == "its values are not grey levels"


@pytest.mark.parametrize("alpha", [0, 255, 1023, 4095, 16383, 65535])
def test_alpha_has_a_depth_of_its_own_and_is_unused_if_zero(alpha):
    pixels = np.dstack([DEEP << 4, np.full_like(DEEP, alpha)])
    pixels[5, 5, 1] = 65535
    assert_is_the_print(pixels)
    assert_is_the_print(
        png(*GREY.shape[::-1], 16, 4, zlib.compress(unfiltered(pixels.astype(">u2"))))
    )
    assert_is_the_print(tiff(pixels[..., [0, 0, 0, 1]], extrasamples=["unassalpha"]))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">", "rowsperstrip": 50},
        {"bigtiff": True, "tile": (64, 80)},
        {"compression": "zlib", "predictor": True, "byteorder": ">"},
        {"compression": "zlib", "predictor": True, "tile": (64, 80)},
        {"extratags": [(274, "H", 1, 6)]},
    ],
)
def test_a_colour_tiff_of_12_bits_in_any_layout(options):
    colour = np.dstack([GREY, GREY[::-1], 255 - GREY])
    expected = load_grey(tiff(colour, **options))
    pixels = colour.astype(np.uint16) << 4
    np.testing.assert_array_equal(load_grey(tiff(pixels, photometric="rgb", **options)), expected)


@pytest.mark.parametrize("kind", ["f4", "i4", "i2", "u2"])
def test_a_compressed_big_endian_tiff(kind):
    assert_is_the_print(tiff(GREY.astype(kind), byteorder=">", compression="zlib"))


def test_a_tiff_with_premultiplied_alpha():
    pixels = np.dstack([DEEP // 2, 255 - (DEEP - DEEP // 2)]) * 257
    assert_is_the_print(tiff(pixels[..., [0, 0, 0, 1]], extrasamples=["assocalpha"]))


def test_16_bit_tiffs_that_the_libraries_misread_are_refused():
    for pixels, compression in ((DEEP * 257, None), (DEEP << 4, "zlib")):
        options = {"photometric": "rgb", "planarconfig": "separate", "compression": compression}
        assert "in planes" in refused(tiff(np.stack([pixels] * 3), **options))
    alpha = tiff(np.dstack([DEEP] * 2), photometric="minisblack", extrasamples=["unassalpha"])
    assert "grey with alpha" in refused(alpha)


def test_a_tiff_that_cannot_be_decoded_is_still_called_one():
    assert "this TIFF" in (detail := refused(tiff(GREY.astype(np.complex64))))
    assert "BitsPerSample (64,)" in detail
    assert "BigTIFF" in refused(tiff(GREY, bigtiff=True, byteorder=">"))


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_a_bare_jpeg_2000_codestream(capfd, mode):
    assert_is_the_print(saved(GREY, "JPEG2000", mode, no_jp2=True))
    assert capfd.readouterr().err == ""


def test_jpeg_2000_is_sized_up_before_it_is_decoded():
    data = saved(GREY, "JPEG2000", no_jp2=True)
    refused(data[:8] + (100_000).to_bytes(4) + data[12:], Cause.TOO_LARGE)
    assert "4,096 tiles" in refused(data[:24] + (1).to_bytes(4) * 2 + data[32:])


@pytest.mark.parametrize("depth", [1, 4, 7, 8, 10, 12, 14, 16])
def test_a_finger_record_of_any_depth(depth):
    grey = GREY[:65, :67]  # rows that end within a byte
    pixels = (grey.astype(np.uint16) << 8) >> (16 - depth)
    expected = grey if depth >= 8 else np.rint(pixels * (255 / (2**depth - 1)))
    for compression, view in (
        (0, pixels.astype(">u2" if depth > 8 else "u1").tobytes()),
        (1, bit_packed(pixels, depth)),
        (1, b"".join(bit_packed(row, depth) for row in pixels)),
    ):
        record = finger_record([view], grey.shape, depth, compression)
        np.testing.assert_array_equal(load_grey(record), expected)


@pytest.mark.parametrize("ansi", [False, True])
@pytest.mark.parametrize(("code", "kind"), [(2, "wsq"), (3, "jpeg"), (4, "jp2"), (5, "png")])
def test_a_finger_record_holds_a_compressed_image(code, kind, ansi):
    image = FILES[kind]()
    record = finger_record([image], GREY.shape, 8, code, ansi=ansi)
    np.testing.assert_array_equal(load_grey(record), load_grey(image))
    refused(finger_record([image[: len(image) * 2 // 3]], GREY.shape, 8, code, ansi=ansi))


def test_finger_records_with_more_than_one_image_or_of_another_kind():
    views = [GREY.tobytes(), GREY[::-1].tobytes()]
    record = finger_record(views, GREY.shape)
    assert_is_the_print(record)
    assert "truncated" in refused(record[:-1])
    assert "several fingers" in refused(finger_record(views, GREY.shape, positions=[2, 3]))
    for version in (b"020", b"030"):
        assert "version" in refused(record.replace(b"010", version, 1))
    assert "compression 9" in refused(finger_record(views, GREY.shape, 8, 9))
    assert "bytes for" in refused(finger_record([views[0][1:]], GREY.shape))
    refused(finger_record([record], GREY.shape, 8, 5))
    refused(finger_record(views, (9000, 9000)), Cause.TOO_LARGE)


@pytest.mark.parametrize("certificates", [None, 0, 2])
@pytest.mark.parametrize("qualities", [0, 1, 3])
def test_a_2011_record_with_any_optional_blocks(qualities, certificates):
    def record(views, **options):
        blocks = {"qualities": qualities, "certificates": certificates, "extra": b"\0\3\0\6hi"}
        return finger_record_2011(views, GREY.shape, **blocks, **options)

    views = [GREY.tobytes(), GREY[::-1].tobytes()]
    assert_is_the_print(record(views))
    assert_is_the_print(record([bit_packed(DEEP << 2, 10)], depth=10, compression=1))
    assert_is_the_print(record([FILES["jp2"]()], compression=5))
    assert_is_the_print(record([FILES["png"]()], compression=6))
    assert "truncated" in refused(record(views)[:-1])
    assert "several fingers" in refused(record(views, positions=[2, 3]))
    assert "compression 7" in refused(record(views, compression=7))


@needs_shared
def test_real_records_give_the_image_inside():
    folder = SHARED / "data" / "formats" / "records"
    for record, image in (
        ("mosip-info_left_thumb_auth_wsq.iso", "mosip-info_left_thumb_auth.wsq"),
        ("mosip-info_left_index_auth_jp2000.iso", "mosip-info_left_index_auth.jp2"),
    ):
        np.testing.assert_array_equal(load_grey(folder / record), load_grey(folder / image))
    assert load_grey(folder / "mosip-FingerPrintLeft_Index.iso").shape == (427, 252)
    assert {path.suffix for path in folder.iterdir()} <= SUFFIXES


def widened(grey, depth):
    """Shifted and scaled; at the low end of 16 bits, and at the high end."""
    for pixels in (grey.astype(int) << (depth - 8), np.rint(grey * ((2**depth - 1) / 255))):
        yield pixels.astype(np.uint16)
        yield pixels.astype(np.uint16) << (16 - depth)


def containers(pixels, depth):
    yield from (pixels, pixels.astype(np.int32), pixels.astype(float), Image.fromarray(pixels))
    yield from (saved(pixels, kind) for kind in ("PNG", "TIFF", "PPM", "JPEG2000"))
    yield netpbm(np.dstack([pixels] * 3), 65535)
    for record, stated in itertools.product((finger_record, finger_record_2011), (depth, 16)):
        yield record([pixels.astype(">u2").tobytes()], pixels.shape, stated)


@pytest.mark.parametrize("depth", range(9, 17))
def test_every_depth_gives_its_8_bit_original(depth):
    grey = GREY[60:160, 60:160]
    for pixels in widened(grey, depth):
        for source in containers(pixels, depth):
            np.testing.assert_array_equal(load_grey(source), grey)


@pytest.mark.parametrize("depth", [10, 12, 14, 16])
@pytest.mark.parametrize("dimming", [1, 2, 3])
def test_a_sensor_that_fills_its_low_bits(depth, dimming):
    noise = np.random.default_rng(0).integers(1 << (depth - 8), size=GREY.shape, dtype="u2")
    pixels = (DEEP // dimming << (depth - 8)) + noise
    for aligned in (pixels, pixels << (16 - depth)):
        np.testing.assert_array_equal(load_grey(aligned), GREY // dimming)


@pytest.mark.parametrize("depth", range(12, 17))
def test_a_very_dim_print_is_not_taken_for_a_shallower_one(depth):
    for pixels in widened(GREY // 6, depth):
        np.testing.assert_array_equal(load_grey(pixels), GREY // 6)


def test_8_bits_with_gaps_between_their_levels_stay_8_bits():
    np.testing.assert_array_equal(load_grey(DEEP & 0xFC), GREY & 0xFC)


@pytest.mark.parametrize("depth", [10, 12, 14])
@pytest.mark.parametrize("dimming", [1, 6])
@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_a_file_that_states_its_depth_is_believed(capfd, depth, dimming):
    grey, white = GREY[:99, :67] // dimming, 2**depth - 1
    pixels = (grey.astype(np.uint16) << (depth - 8)) + (np.arange(67, dtype="u2") & 3)
    for source in (
        netpbm(pixels, white),
        netpbm(np.dstack([pixels] * 3), white),
        f"P2 67 99 {white} {' '.join(map(str, pixels.ravel()))}\n".encode(),
        packed_tiff(pixels, depth),
        packed_tiff(white - pixels, depth, photometric=0),
        packed_tiff(np.rot90(pixels), depth, orientation=6),
    ):
        np.testing.assert_array_equal(load_grey(source), grey)
        refused(source[: len(source) // 2])
    assert capfd.readouterr().err == ""


@needs_shared
@pytest.mark.parametrize("name", ["Live/10_1.png", "Fake/100_1.png"])
@pytest.mark.parametrize("dimming", [1, 2])
def test_a_real_print_scores_alike_at_every_depth(name, dimming):
    detector, grey = Detector(1), load_grey(BIOMETRIKA / "validation" / name) // dimming
    degree = detector.score(grey).degree
    for depth in range(8 + dimming, 17):  # a dim print of 9 bits fits in 8
        for pixels in widened(grey, depth):
            assert detector.score(saved(pixels, "PNG")).degree == degree


@pytest.mark.parametrize("kind", ["png", "rgb png", "palette png", "keyed png", "deep png"])
@pytest.mark.parametrize("place", [33, -12], ids=["after the header", "before the end"])
def test_a_png_may_lose_an_ancillary_chunk_but_not_a_critical_one(capfd, kind, place):
    def holding(extra):
        return data[:place] + extra + data[place:]

    data = FILES[kind]()
    for name in ("tEXt", "zTXt", "pHYs", "prVt"):
        assert_is_the_print(holding(chunk(name, b"Title\0print")[:-4] + bytes(4)))
    assert "critical chunk, CrIT" in refused(holding(chunk("CrIT", b"?")))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"FMR\0 20\0" + bytes(200), "minutiae template"),
        (b"FMR\x00030\0" + bytes(200), "minutiae template"),
        (b"1.001:180\x1d1.002:0500\x1d" + bytes(200), "ANSI/NIST"),
        (b"1.01:180\x1d1.02:0300\x1d" + bytes(200), "ANSI/NIST"),
        (b'<?xml version="1.0"?>\n<itl:NISTBiometricInformationExchangePackage>', "ANSI/NIST"),
        (b"FAC\x00030\0" + bytes(200), "face or an iris"),
        (b"0\n1\n" * 500, "not PNG"),
        (b"some words and no image " * 50, "not PNG"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_mistaken_for_an_image_is_called_by_its_name(data, words):
    assert words in refused(data)


@pytest.mark.parametrize("kind", ["png", "bmp", "jpeg", "2011 record"])
def test_base64_is_called_by_its_name_as_a_file_or_in_place_of_a_path(kind):
    data = FILES[kind]()
    plain, wrapped = base64.b64encode(data).decode(), base64.encodebytes(data).decode()
    urlsafe = base64.urlsafe_b64encode(data).decode()
    for text in (plain, wrapped, urlsafe, f'"{plain}"', f"data:image/png;base64,{plain}"):
        files = (text.encode(encoding) for encoding in ("ascii", "utf-8-sig", "utf-16"))
        for source in (*files, text, queued(text, from_stream=False)):
            assert "base64" in refused(source)
    refused("no/such/" * 20, Cause.MISSING)


class Trickle(io.RawIOBase):
    """As a pipe does, it gives a little at a time and cannot seek."""

    def __init__(self, data):
        self.file = io.BytesIO(data)

    def read(self, size):
        return self.file.read(min(size, 1000))


def just_written(data):
    file = io.BytesIO()
    file.write(data)
    return file


def after_a_prefix(data):
    file = io.BytesIO(saved(255 - GREY, "PNG") + data)
    file.seek(-len(data), os.SEEK_END)
    return file


SOURCES = {
    "bytes": bytes,
    "bytearray": bytearray,
    "memoryview": lambda data: memoryview(bytearray(data)),
    "file": io.BytesIO,
    "file just written": just_written,
    "file after a prefix": after_a_prefix,
    "pipe": Trickle,
    "opened image": lambda data: Image.open(io.BytesIO(data)),
    "opened GIF": lambda _: Image.open(io.BytesIO(saved(GREY, "GIF"))),
    "image": lambda _: Image.fromarray(GREY.copy()),
    "deep image": lambda _: Image.fromarray(DEEP << 4),
    "array": lambda _: GREY.copy(),
    "colour array": lambda _: np.dstack([GREY] * 3),
    "view of an array": lambda _: memoryview(GREY.copy()),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_each_kind_of_source_is_one_image_that_a_snapshot_keeps(kind):
    data = cv2.imencode(".png", np.dstack([DEEP << 4] * 3))[1].tobytes()
    assert_is_the_print(SOURCES[kind](data))
    source = SOURCES[kind](data)
    with pytest.raises(TypeError, match="many images"):
        require_many(source)
    taken = snapshot(source)
    if isinstance(source, Image.Image):
        source.paste(0, (0, 0, 100, 100))
    if hasattr(source, "close"):
        source.close()
    elif kind != "bytes":
        np.asarray(source)[:] = 0
    assert_is_the_print(snapshot(pickle.loads(pickle.dumps(taken))))


def test_paths_are_left_alone_and_collections_are_many(tmp_path):
    for path in (tmp_path / "gone.png", "gone.png"):
        assert snapshot(path) is path
        with pytest.raises(TypeError):
            require_many(path)
    for many in ([GREY], iter([]), np.stack([GREY] * 3), np.array(["a.png"])):
        require_many(many)


def test_a_wrong_type_is_no_bad_image():
    with tempfile.NamedTemporaryFile("w+") as text:
        for wrong in (None, 3, [[0]], {}, io.StringIO("a"), text):
            for function in (load_grey, snapshot):
                with pytest.raises(TypeError, match="an image is a path"):
                    function(wrong)


def test_the_snapshot_of_a_bad_image_is_small_and_fails_later(monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMAGE_BYTES", 5000)
    closed_file, closed_image = io.BytesIO(), Image.open(io.BytesIO(FILES["png"]()))
    closed_file.close()
    closed_image.close()
    unreadable = [
        closed_file,
        closed_image,
        io.BytesIO(),
        np.zeros(5),
        np.full((99, 99), lambda: 0),
    ]
    too_large = [bytearray(5001), Trickle(bytes(5001)), np.broadcast_to(0, (10**5, 10**5))]
    for cause, sources in ((Cause.UNREADABLE, unreadable), (Cause.TOO_LARGE, too_large)):
        for source in sources:
            taken = pickle.dumps(snapshot(source))
            assert len(taken) < 1000
            refused(pickle.loads(taken), cause)


@needs_shared
def test_one_real_print_scores_alike_in_every_form():
    detector = Detector(1)
    degree = detector.score(BIOMETRIKA / "validation" / "Live" / "10_1.png").degree
    paths = list((SHARED / "data" / "formats" / "same-print").iterdir())
    assert len(paths) >= 7
    for path in paths:
        assert abs(detector.score(path).degree - degree) <= 1, path.name


@needs_shared
def test_real_files():
    folder = SHARED / "data" / "formats"
    decoded = load_grey(folder / "wsq-original.wsq")
    np.testing.assert_array_equal(decoded, load_grey(folder / "wsq-converted.png"))
    for name in ("grey.bmp", "palette.png"):
        np.testing.assert_array_equal(load_grey(folder / name), cv2.imread(str(folder / name), 0))
    grey, alpha = np.moveaxis(np.asarray(Image.open(folder / "print-in-alpha.png"), float), 2, 0)
    on_white = 255 + (grey - 255) * alpha / 255
    np.testing.assert_allclose(load_grey(folder / "print-in-alpha.png"), on_white, atol=0.51)
