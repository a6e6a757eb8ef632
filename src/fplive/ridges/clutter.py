"""What the mask takes for a finger, but is none: lettering, residue on the glass, and padding.

For the first two, regions are at the reference ridge period, and answers have a value a cell.
"""

import cv2
import numpy as np

from fplive.arrays import Array, Floats, Grey, Mask
from fplive.ridges.fingers import depth_in
from fplive.ridges.mask import MIN_FINGER_PIXELS
from fplive.ridges.orientation import ridge_field
from fplive.ridges.period import ridge_band
from fplive.ridges.region import CELL, Region, on_pixels, whole_cells

MIN_CLARITY = 0.15  # a block of text has about 0.1, and an ordinary print 0.4
MIN_THIN_CLARITY = 0.3  # a rule beside a line of text lends it a direction
EVEN_PAPER = 0.9  # its darkest tenth, as a share of its brightest
# In cells:
LINES = 10  # half the height of two lines of text
PATCH = 5  # the radius of the dry patches that any finger may have
SPECK = 3  # the radius of a drop or a grain of dirt
GLASS_STEP, GLASS_STEPS = 4, 8  # from the middle of a finger to the glass beside it
MIN_CELLS = MIN_FINGER_PIXELS // CELL**2
# Residue darkens the glass by less than this share...
MAX_RESIDUE = 0.4
# ...and by less than this share of what the finger near it does.
FAR_FAINTER = 0.6
MIN_SOLIDITY = 0.9  # the share of its convex hull that a fingertip fills
FIRM_PERCENTILE = 95  # a fingertip may be a tenth of the residue around it

MIN_REPEATS = 5  # in a row; an image that was enlarged without smoothing has fewer
MIN_COVERED = 40  # pixels of a line; the tip of a mask may lie on clipped white
CLEARANCE = 6  # pixels at the reference period: about the mask's rim at a frame's edge


def clarity(region: Region) -> float:
    """0 to 1: how far its lines keep both one spacing and, locally, one direction."""
    return region.derived(_clarity)


def _clarity(region: Region) -> float:
    return ridge_band(region).share * float(ridge_field(region).coherence[region.cell_mask].mean())


def lettering(region: Region) -> Mask:
    """Its pieces that are unlike ridges. Thin ones are judged apart: text may touch a finger."""
    cells = region.cell_mask
    body = _opened(cells, LINES)
    if np.count_nonzero(rest := cells & ~body) >= MIN_CELLS:
        rest &= ~_grown(body, PATCH)
    wide, thin = _islands(body), _islands(rest)
    if len(wide) + len(thin) < 2:
        return cells & _is_lettering(region, thin=not wide)
    unlike = np.zeros_like(cells)
    for pieces in (wide, thin):
        for piece in pieces:
            if _is_lettering(Region.around(region.image, in_pixels(piece, region)), pieces is thin):
                unlike |= piece
    return unlike


def residue(image: Grey, regions: list[Region]) -> list[Mask]:
    """For each region of the image: all of it, a wide part of it, or nothing."""
    everywhere = _darkness(image)
    maps = [_under(everywhere, region) for region in regions]
    levels = [_firm(each[region.cell_mask]) for each, region in zip(maps, regions, strict=True)]
    limit = _residue_limit(max(levels, default=0))
    return [
        region.cell_mask if level < limit else _faint_part(region, each, level)
        for region, each, level in zip(regions, maps, levels, strict=True)
    ]


def in_pixels(cells: Mask, region: Region) -> Mask:
    mask = np.zeros(region.mask.shape, bool)
    whole_cells(mask)[:] = on_pixels(cells)
    return mask


def _is_lettering(piece: Region, thin: bool) -> bool:
    if clarity(piece) >= (MIN_THIN_CLARITY if thin else MIN_CLARITY):
        return False
    # A smudged finger is unclear too, but no clean paper shows between its lines.
    ground = np.sort(_extremes(piece.image)[1][piece.cells])
    tail = len(ground) // 10
    return thin or bool(ground[tail] >= EVEN_PAPER * ground[-1 - tail])


def _faint_part(region: Region, darkness: Floats, level: float) -> Mask:
    """A finger fades gradually or in patches, but stands out from residue by a step."""
    cells = region.cell_mask
    faint = cells & (darkness < _residue_limit(level))
    if faint.sum() >= MIN_CELLS and (wide := _opened(faint, PATCH)).sum() >= MIN_CELLS:
        firm = cells & ~faint
        below, above = darkness[_facing(wide, firm)], darkness[_facing(firm, wide)]
        # Where all of it is as faint as residue, the step is only uneven pressure.
        step = above.mean() > MAX_RESIDUE and below.mean() < _residue_limit(above.mean())
        if step and _is_fingertip(firm, region):
            return faint
    return np.zeros_like(cells)


def _is_fingertip(cells: Mask, region: Region) -> bool:
    """One rounded contact with clear ridges. A light touch's damp patches are neither."""
    body = np.argwhere(_opened(cells, SPECK)).astype(np.int32)
    if not len(body) or len(body) < MIN_SOLIDITY * cv2.contourArea(cv2.convexHull(body)):
        return False
    return clarity(Region.around(region.image, in_pixels(cells, region))) >= MIN_CLARITY


def _facing(cells: Mask, other: Mask) -> Mask:
    """The band of `cells` that lies nearest to `other`."""
    distance = _distance(other)
    return np.asarray(cells & (distance <= distance[cells].min() + PATCH))


def _firm(darkness: Floats) -> float:
    rank = len(darkness) * FIRM_PERCENTILE // 100
    return float(np.partition(darkness, rank)[rank])


def _residue_limit(finger_darkness: float) -> float:
    return min(FAR_FAINTER * finger_darkness, MAX_RESIDUE)


def _darkness(image: Grey) -> Floats:
    """The share of the glass's light that the ridges take. Unlike contrast, wet skin keeps it."""
    ridges, valleys = _extremes(image)
    # A closing bridges the finger, but follows light that falls off towards the frame.
    coarse = valleys[::GLASS_STEP, ::GLASS_STEP]
    framed = cv2.copyMakeBorder(coarse, *(GLASS_STEPS,) * 4, cv2.BORDER_REPLICATE)
    span, inner = np.ones((2 * GLASS_STEPS + 1,) * 2, np.uint8), slice(GLASS_STEPS, -GLASS_STEPS)
    closed = cv2.morphologyEx(framed, cv2.MORPH_CLOSE, span)[inner, inner]
    glass = cv2.resize(closed, ridges.shape[::-1], interpolation=cv2.INTER_LINEAR_EXACT)
    return np.asarray(cv2.subtract(glass, ridges) / (glass + np.float32(1)))


def _extremes(image: Grey) -> list[Array]:
    """For each cell, the darkest and the brightest grey within a period. Specks do not count."""
    half = cv2.resize(image, None, None, 0.5, 0.5, cv2.INTER_NEAREST)
    period = np.ones((5, 5), np.uint8)
    return [
        cv2.medianBlur(extreme(half, period)[::2, ::2].copy(), 5)
        for extreme in (cv2.erode, cv2.dilate)
    ]


def _under(values: Array, region: Region) -> Array:
    (top, left), (height, width) = region.corner, region.cell_mask.shape
    return values[top // CELL :, left // CELL :][:height, :width]


def _islands(cells: Mask) -> list[Mask]:
    if np.count_nonzero(cells) < MIN_CELLS:
        return []
    count, labels = cv2.connectedComponents(cells.astype(np.uint8))
    if count == 2:
        return [cells]
    islands = (labels == label for label in range(1, count))
    return [island for island in islands if np.count_nonzero(island) >= MIN_CELLS]


def _opened(cells: Mask, radius: int) -> Mask:
    core = depth_in(cells) > radius
    return _grown(core, radius) if core.any() else core


def _grown(cells: Mask, radius: int) -> Mask:
    return _distance(cells) <= radius


def _distance(cells: Mask) -> Array:
    return cv2.distanceTransform((~cells).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def without_padding(finger: Region) -> Region:
    """Without the rows and columns that a program added, to fill a frame or to stitch prints.

    They repeat the line before them exactly, which no sensor does, and draw the ridges out into
    streaks. A finger that is hardly anything else stays whole: the guard refuses stripes.
    """
    rows = _repeated_rows(finger.image, finger.mask)
    columns = _repeated_rows(finger.image.T, finger.mask.T)
    if not (rows.any() or columns.any()):
        return finger
    reach = round(CLEARANCE * finger.scale)
    mask = finger.mask & ~_cells_near(rows, reach)[:, None] & ~_cells_near(columns, reach)
    return finger.masked(mask) if np.count_nonzero(mask) >= MIN_FINGER_PIXELS else finger


def _repeated_rows(image: Grey, mask: Mask) -> Mask:
    """As far as the mask covers them, since a neighbouring print may be padded elsewhere."""
    changes = (image[1:] != image[:-1]) & mask[1:]
    repeats = np.append(False, ~changes.any(axis=1))
    repeats[repeats] = mask[repeats].sum(axis=1) >= MIN_COVERED
    if not repeats.any():
        return np.asarray(repeats)
    run = np.ones((MIN_REPEATS, 1), np.uint8)
    return cv2.morphologyEx(repeats.view(np.uint8), cv2.MORPH_OPEN, run).ravel() > 0


def _cells_near(lines: Mask, reach: int) -> Mask:
    near = cv2.dilate(lines.view(np.uint8), np.ones((2 * reach + 1, 1), np.uint8)).ravel()
    cells = np.maximum.reduceat(near, np.arange(0, len(near), CELL))
    return np.asarray(cells.repeat(CELL)[: len(near)] > 0)
