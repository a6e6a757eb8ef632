"""What a gallery's shortlist saves, and what it loses.

Takes folders of prints named `<finger>_<capture>`, one for each scanner. A finger's first print is
enrolled among all prints of the other fingers and their mirror images, repeated up to the gallery's
size. Repeats outrank a finger together, so its rank scales as it would among more strangers.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

import sys
import tracemalloc
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path
from time import process_time

import numpy as np

from fplive.images.loading import load_grey
from fplive.matching.evidence import threshold_for
from fplive.matching.results import Template, make_template, match, match_many
from fplive.matching.shortlist import Index, signature

GALLERY = 5000
STRANGERS_NAMED = 1e-3
DECODING = 1e-3  # seconds allowed for reading each shortlisted template

Fingers = dict[tuple[Path, str], list[Template]]


def read_fingers(folders: list[Path], step: int) -> Fingers:
    """A `step` of -1 mirrors them."""
    fingers = defaultdict(list)
    for path in sorted(path for folder in folders for path in folder.rglob("*.*")):
        if template := make_template(load_grey(path)[:, ::step].copy()):
            fingers[path.parent, path.stem.rpartition("_")[0]].append(template)
    return fingers


def first(template: Template):
    return next(filter(None, template.patterns))


def print_losses(fingers: Fingers, mirrored: Fingers) -> None:
    signed = [
        (finger, signature(first(template)))
        for finger, templates in (*fingers.items(), *mirrored.items())
        for template in templates
    ]
    scores, kept = [], []
    for finger, (enrolled, *probes) in fingers.items():
        strangers = cycle(each for owner, each in signed if owner != finger)
        index = Index([*islice(strangers, GALLERY - 1), signature(first(enrolled))])
        scores += [match(enrolled, probe).score for probe in probes]
        kept += [GALLERY - 1 in index.shortlist(first(probe)) for probe in probes]
    print(f"{len(fingers)} fingers, {len(signed)} prints with the mirrored, {len(scores)} searches")
    for threshold in (50, threshold_for(STRANGERS_NAMED / GALLERY)):
        found = np.array(kept)[np.array(scores) >= threshold]
        print(f"lost at {threshold}: {np.sum(~found)} of {len(found)}")
    for size in (100, GALLERY, 100_000):
        threshold = threshold_for(STRANGERS_NAMED / size)
        print(f"gallery of {size}: {np.mean(np.array(scores) >= threshold):.1%} reach {threshold}")


def print_costs(fingers: Fingers, mirrored: Fingers) -> None:
    gallery = list(islice(cycle(t for each in mirrored.values() for t in each), GALLERY))
    signatures = [signature(first(template)) for template in gallery]
    probes = [templates[0] for templates in fingers.values()][:: len(fingers) // 10 + 1]
    index, searching, matching = Index(signatures), 0.0, 0.0
    for probe in probes:
        start = process_time()
        chosen = [gallery[each] for each in index.shortlist(first(probe))]
        listed = list(match_many(chosen, [probe] * len(chosen)))
        middle = process_time()
        sample = [match(template, probe) for template in gallery[::23]]
        searching += middle - start + DECODING * len(listed)
        matching += (process_time() - middle) * GALLERY / len(sample)
    print(
        f"a search: {searching / len(probes):.3f} s, 1/{matching / searching:.0f} of matching all"
    )
    for size in (10_000, 100_000):
        many, start = signatures * (size // GALLERY), process_time()
        for probe in probes[:3]:
            Index(many).shortlist(first(probe))
        seconds = (process_time() - start) / 3
        tracemalloc.start()
        Index(many).shortlist(first(probes[0]))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"an index of {size} and its shortlist: {seconds:.3f} s, {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    both = [read_fingers([Path(each) for each in sys.argv[1:]], step) for step in (1, -1)]
    print_costs(*both)
    print_losses(*both)
