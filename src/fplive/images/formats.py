"""Image files, told by their content. Pillow is slow to import, so it waits until one needs it."""

from fplive.arrays import Grey
from fplive.images import bmp, finger_record, jpeg2000, png, wsq
from fplive.images.pixels import from_opencv, opencv_pixels, unreadable

SUFFIXES = frozenset(
    {".png", ".bmp", ".tif", ".tiff", ".jpg", ".jpeg", ".pgm", ".ppm", ".wsq"}
    | {".jp2", ".j2k", ".j2c", ".jpc"}
    | {".fir", ".iso", ".iso19794", ".ansi", ".ansi381"}
)
# Classic TIFF and BigTIFF in both byte orders, and two faulty headers that Pillow forgives.
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"II\0*", b"MM*\0")


def decode(data: bytes) -> Grey:
    if not data:
        raise unreadable("the file is empty")
    if data.startswith(finger_record.MAGIC):
        return finger_record.decode(data, _decode_image)
    return _decode_image(data)


def _decode_image(data: bytes) -> Grey:
    if data.startswith(png.MAGIC):
        return png.decode(data, _by_pillow)
    if bmp.is_usual(data):
        return from_opencv(opencv_pixels(data))
    if data.startswith(jpeg2000.MAGIC):
        return jpeg2000.decode(data)
    if data.startswith(wsq.MAGIC):
        return wsq.decode(data)
    if data.startswith(TIFF_MAGIC):
        from fplive.images import tiff

        return tiff.decode(data)
    return _by_pillow(data)


def _by_pillow(data: bytes) -> Grey:
    from fplive.images import pillow

    return pillow.decode(data)
