import cv2
import numpy as np
import pytest
import wsq  # noqa: F401  (lets Pillow write WSQ)
from helpers import SHARED, needs_shared
from PIL import Image

from fplive.errors import CannotJudgeError, Cause
from fplive.inputs.images import load_grey
from fplive.synthetic import synthetic_print

GREY = synthetic_print(1, 1, live=True)
DEEP = GREY.astype(np.uint16)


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
    *((name, "PPM") for name in ("L", "RGB", "16 bits")),
]


@pytest.mark.parametrize(("name", "kind"), STORED)
def test_the_same_pixels_decode_alike_under_any_extension(tmp_path, name, kind):
    IMAGES[name].save(tmp_path / "print.jpg", kind)
    np.testing.assert_array_equal(load_grey(tmp_path / "print.jpg"), GREY)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(("channels", "gain"), [(3, 257), (3, 16), (3, 1), (4, 257)])
def test_colour_of_16_bits(tmp_path, suffix, channels, gain):
    planes = [DEEP * gain] * 3 + [np.full_like(DEEP, 65535)]
    cv2.imwrite(str(tmp_path / f"print{suffix}"), np.dstack(planes[:channels]))
    np.testing.assert_array_equal(load_grey(tmp_path / f"print{suffix}"), GREY)


@pytest.mark.parametrize("pixels", [255 - GREY, 65535 - DEEP * 257])
def test_a_tiff_in_which_zero_is_white(tmp_path, pixels):
    import tifffile

    tifffile.imwrite(tmp_path / "print.tif", pixels, photometric="miniswhite")
    np.testing.assert_array_equal(load_grey(tmp_path / "print.tif"), GREY)


def test_a_transparent_colour_lies_on_white(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "print.png", transparency=200)
    np.testing.assert_array_equal(
        load_grey(tmp_path / "print.png"), np.where(GREY == 200, 255, GREY)
    )


@pytest.mark.parametrize("kind", ["JPEG", "WSQ"])
def test_lossy_formats_come_close(tmp_path, kind):
    Image.fromarray(GREY).save(tmp_path / "print", kind)
    assert np.abs(load_grey(tmp_path / "print") - GREY.astype(int)).mean() < 8


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "JPEG", "PPM", "WSQ"])
def test_half_a_file_is_unreadable(tmp_path, kind):
    path = tmp_path / "print"
    Image.fromarray(GREY).save(path, kind)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(CannotJudgeError) as raised:
        load_grey(path)
    assert raised.value.cause is Cause.UNREADABLE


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
