"""The first page of a TIFF: by Pillow, or by OpenCV where Pillow would lose bits."""

import io

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from fplive.arrays import Grey
from fplive.images import pillow
from fplive.images.pixels import (
    are_few,
    check_size,
    from_opencv,
    opencv_pixels,
    to_grey,
    unreadable,
)

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = 0, 1, 2  # PhotometricInterpretation
UNSPECIFIED, PREMULTIPLIED = 0, 1  # ExtraSamples
UNSIGNED = 1  # SampleFormat
UNCOMPRESSED, LZMA, ZSTD = 1, 34925, 50000  # Compression
SEPARATE_PLANES = 2  # PlanarConfiguration
PACKED_DEPTHS = ({10}, {12}, {14})  # BitsPerSample
# libtiff has already put these big-endian samples in the machine's order; Pillow would swap again.
NATIVE_ORDER = {"F;32BF": "F;32NF", "I;32BS": "I;32NS", "I;16BS": "I;16NS"}
DESCRIBED = (Tag.BitsPerSample, Tag.SampleFormat, Tag.PhotometricInterpretation, Tag.Compression)


def decode(data: bytes) -> Grey:
    tags = _directory(data)
    check_size(tags[Tag.ImageWidth], tags[Tag.ImageLength])
    try:
        if _has_deep_samples(tags):
            grey = _deep_colour(data, tags)
        elif set(tags.get(Tag.BitsPerSample, ())) in PACKED_DEPTHS:
            grey = _packed_samples(data)
        else:
            image = _load(data)
            grey = pillow.grey(image)
            if not image.mode.startswith(("I", "F")):  # Pillow inverts up to 8 bits only
                return grey
    except (SyntaxError, OSError, ValueError, KeyError) as error:
        kind = ", ".join(f"{tag.name} {tags[tag]}" for tag in DESCRIBED if tag in tags)
        raise unreadable(
            f"this TIFF is damaged, or of a kind that cannot be decoded ({kind}); "
            "if it opens elsewhere, save it as PNG"
        ) from error
    return 255 - grey if tags.get(Tag.PhotometricInterpretation) == WHITE_IS_ZERO else grey


def _directory(data: bytes) -> ImageFileDirectory_v2:
    if data.startswith(b"MM\0+"):
        raise unreadable("a big-endian BigTIFF cannot be decoded; save it as a plain TIFF or PNG")
    header_length = 16 if data.startswith(b"II+") else 8
    if len(data) > header_length:
        tags, file = ImageFileDirectory_v2(data[:header_length]), io.BytesIO(data)
        file.seek(min(tags.next, len(data)))
        tags.load(file)
        if all(isinstance(tags.get(tag), int) for tag in (Tag.ImageWidth, Tag.ImageLength)):
            return tags
    raise unreadable("the TIFF is truncated, or its directory is damaged")


def _load(data: bytes) -> Image.Image:
    image = TiffImageFile(io.BytesIO(data))
    tile = image.tile[0]
    if tile.codec_name == "libtiff" and isinstance(tile.args, tuple):
        packing, *others = tile.args
        image.tile = [tile._replace(args=(NATIVE_ORDER.get(packing, packing), *others))]
    pillow.load(image)
    return image


def _packed_samples(data: bytes) -> Grey:
    """Pillow lacks most of these. OpenCV moves them to the top of 16 bits."""
    return from_opencv((opencv_pixels(data) // 256).astype(np.uint8))


def _has_deep_samples(tags: ImageFileDirectory_v2) -> bool:
    return (
        tags.get(Tag.SamplesPerPixel) in (2, 3, 4)
        and set(tags.get(Tag.BitsPerSample, ())) == {16}
        and set(tags.get(Tag.SampleFormat, ())) <= {UNSIGNED}
        and tags.get(Tag.PhotometricInterpretation) in (WHITE_IS_ZERO, BLACK_IS_ZERO, RGB)
    )


def _deep_colour(data: bytes, tags: ImageFileDirectory_v2) -> Grey:
    """OpenCV keeps all 16 bits, but scrambles planes, drops grey's alpha and lacks two codecs."""
    if tags[Tag.PhotometricInterpretation] != RGB:
        raise unreadable("a TIFF of 16-bit grey with alpha cannot be decoded; save it as PNG")
    in_planes = tags.get(Tag.PlanarConfiguration) == SEPARATE_PLANES
    if in_planes or tags.get(Tag.Compression) in (LZMA, ZSTD):
        return _high_bytes(data, tags)
    pixels, extra = opencv_pixels(data), tags.get(Tag.ExtraSamples, ())[:1]
    has_alpha = pixels.shape[2] == 4 and extra != (UNSPECIFIED,)
    order = [2, 1, 0, 3] if has_alpha else [2, 1, 0]
    return to_grey(pixels[..., order], premultiplied=extra == (PREMULTIPLIED,))


def _high_bytes(data: bytes, tags: ImageFileDirectory_v2) -> Grey:
    """All that Pillow keeps: enough if the top bit is in use. It scrambles uncompressed planes."""
    if tags[Tag.SamplesPerPixel] == 3 and tags.get(Tag.Compression, UNCOMPRESSED) != UNCOMPRESSED:
        high_bytes = np.asarray(_load(data))
        if not are_few(high_bytes > 128):
            return to_grey(high_bytes)
    raise unreadable(
        "this TIFF of 16-bit colour in planes, LZMA or Zstandard cannot be decoded in full; "
        "save it as PNG"
    )
