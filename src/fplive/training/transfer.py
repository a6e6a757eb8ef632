"""What one sensor's real fakes can tell a sensor that has none: which way the texture moves."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from fplive.arrays import Floats
from fplive.descriptors.steered import Steered
from fplive.detector.bundle import Bundle
from fplive.detector.features import TEXTURE
from fplive.detector.stages import Describe
from fplive.training.recipe import TEXTURE_SCALES
from fplive.training.samples import Sample, labels


def step_to_fakes(samples: Sequence[Sample], texture: Steered) -> Floats | None:
    """From the mean live texture to the mean fake one, at the scales that every sensor has."""
    rows, live = np.array([sample.features[TEXTURE][0] for sample in samples]), labels(samples)
    if live.all():
        return None
    shared = replace(texture, scales=TEXTURE_SCALES).length
    return np.asarray(rows[~live].mean(axis=0) - rows[live].mean(axis=0))[-shared:]


def sources_for(
    bundles: Iterable[Bundle], texture: Steered, digests: Collection[str]
) -> tuple[Bundle, ...]:
    """Those whose step suits this texture. One that knows these prints is no other sensor's."""

    def same_texture(stage: object) -> bool:
        if not isinstance(stage, Describe) or stage.output != TEXTURE:
            return False
        [theirs] = stage.channel.descriptors
        return isinstance(theirs, Steered) and replace(theirs, scales=texture.scales) == texture

    return tuple(
        bundle
        for bundle in bundles
        if bundle.model.fake_step is not None
        and any(map(same_texture, bundle.model.pipeline.stages))
        and set(bundle.card.seen).isdisjoint(digests)
    )


def transferred_steps(bundles: Iterable[Bundle], texture: Steered) -> tuple[Floats, ...]:
    """Their mean, if there are any."""
    steps = [s for bundle in bundles if (s := bundle.model.fake_step) is not None]
    return (np.pad(np.mean(steps, axis=0), (texture.length - len(steps[0]), 0)),) if steps else ()
