"""The first page of a TIFF.

Of 16-bit pixels with several samples, Pillow keeps only the high bytes, and OpenCV scrambles
separate planes and lacks some compressions. Pillow does read 16-bit grey in full, so such samples
are handed to it under a new directory that calls them grey.
"""

import io
import struct
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from fplive.arrays import Array, Grey
from fplive.io.formats import pillow
from fplive.io.pixels import check_size, from_opencv, to_grey, unreadable

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = 0, 1, 2  # PhotometricInterpretation
UNSPECIFIED, PREMULTIPLIED = 0, 1  # ExtraSamples
UNSIGNED = 1  # SampleFormat
SEPARATE_PLANES = 2  # PlanarConfiguration
DIFFERENCES = 2  # Predictor
PACKED_DEPTHS = ({10}, {12}, {14})  # BitsPerSample
LONG = 4  # a field's type
# libtiff has already put these big-endian samples in the machine's order; Pillow would swap again.
NATIVE_ORDER = {"F;32BF": "F;32NF", "I;32BS": "I;32NS", "I;16BS": "I;16NS"}
DESCRIBED = (Tag.BitsPerSample, Tag.SampleFormat, Tag.PhotometricInterpretation, Tag.Compression)


def decode(data: bytes) -> Grey:
    tags = _directory(data)
    check_size(tags[Tag.ImageWidth], tags[Tag.ImageLength])
    try:
        if _has_deep_samples(tags):
            grey = _deep_samples(data, tags)
        elif set(tags.get(Tag.BitsPerSample, ())) in PACKED_DEPTHS:
            grey = _packed_samples(data, tags)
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


def _packed_samples(data: bytes, tags: ImageFileDirectory_v2) -> Grey:
    """Pillow lacks most of these. OpenCV moves them to the top of 16 bits."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("OpenCV cannot decode it")
    return from_opencv((pixels // 256).astype(np.uint8))


def _has_deep_samples(tags: ImageFileDirectory_v2) -> bool:
    return (
        tags.get(Tag.SamplesPerPixel) in (2, 3, 4)
        and set(tags.get(Tag.BitsPerSample, ())) == {16}
        and set(tags.get(Tag.SampleFormat, ())) <= {UNSIGNED}
        and tags.get(Tag.PhotometricInterpretation) in (WHITE_IS_ZERO, BLACK_IS_ZERO, RGB)
    )


def _deep_samples(data: bytes, tags: ImageFileDirectory_v2) -> Grey:
    samples = tags[Tag.SamplesPerPixel]
    if tags.get(Tag.PlanarConfiguration) == SEPARATE_PLANES:
        pixels = np.dstack([_plane(data, tags, plane, samples) for plane in range(samples)])
    else:
        pixels = _plane(data, tags, 0, 1)
    colours = 3 if tags[Tag.PhotometricInterpretation] == RGB else 1
    extra = tags.get(Tag.ExtraSamples, ())[:1]
    kept = colours if extra == (UNSPECIFIED,) else colours + 1
    image = Image.fromarray(to_grey(pixels[..., :kept], premultiplied=extra == (PREMULTIPLIED,)))
    image.getexif()[Tag.Orientation] = tags.get(Tag.Orientation, 1)  # as Pillow does to any TIFF
    return np.asarray(ImageOps.exif_transpose(image))


def _plane(data: bytes, tags: ImageFileDirectory_v2, plane: int, planes: int) -> Array:
    """(height, width, samples). Interleaved samples are read as a wider grey image."""
    width, height = tags[Tag.ImageWidth], tags[Tag.ImageLength]
    samples = tags[Tag.SamplesPerPixel] // planes
    fields: dict[int, Sequence[int]] = {
        Tag.ImageWidth: [width * samples],
        Tag.BitsPerSample: [16],
        Tag.PhotometricInterpretation: [BLACK_IS_ZERO],
    }
    for tag in (Tag.ImageLength, Tag.Compression, Tag.FillOrder, Tag.RowsPerStrip, Tag.TileLength):
        if tag in tags:
            fields[tag] = [tags[tag]]
    for tag in (Tag.StripOffsets, Tag.StripByteCounts, Tag.TileOffsets, Tag.TileByteCounts):
        if tag in tags:
            count = len(tags[tag]) // planes
            fields[tag] = tags[tag][plane * count : (plane + 1) * count]
    offsets = fields.get(Tag.StripOffsets) or fields[Tag.TileOffsets]
    lengths = fields.get(Tag.StripByteCounts) or fields.get(Tag.TileByteCounts, ())
    if max(map(sum, zip(offsets, lengths, strict=False)), default=0) > len(data):
        raise unreadable("the file is truncated")  # or the new directory would pass for pixels
    if Tag.TileWidth in tags:
        fields[Tag.TileWidth] = [tags[Tag.TileWidth] * samples]
    pixels = np.array(_load(_with_directory(data, fields)), np.uint16).reshape(height, width, -1)
    if tags.get(Tag.Predictor) == DIFFERENCES and tags.get(Tag.Compression, 1) != 1:
        run = tags.get(Tag.TileWidth, width)
        for left in range(0, width, run):
            pixels[:, left : left + run] = pixels[:, left : left + run].cumsum(1, np.uint16)
    return pixels


def _with_directory(data: bytes, fields: Mapping[int, Sequence[int]]) -> bytes:
    """The file with a new first directory at its end, so that its offsets still hold."""
    order = "<" if data.startswith(b"II") else ">"
    lists, entries = b"", b""
    for tag, values in sorted(fields.items()):
        packed = struct.pack(f"{order}{len(values)}I", *values)
        if len(values) != 1:
            packed, lists = struct.pack(f"{order}I", len(data) + len(lists)), lists + packed
        entries += struct.pack(f"{order}HHI", tag, LONG, len(values)) + packed
    header = data[:2] + struct.pack(f"{order}HI", 42, len(data) + len(lists))
    return header + data[8:] + lists + struct.pack(f"{order}H", len(fields)) + entries + bytes(4)
