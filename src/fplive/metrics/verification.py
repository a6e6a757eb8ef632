"""The figures of LivDet's integrated score, in percent. NaN scores are failures."""

from collections.abc import Mapping

import numpy as np

from fplive.arrays import Array, Floats, Mask
from fplive.limits import DECISION_POINT
from fplive.metrics.counts import Figure, Rate

GENUINE, IMPOSTOR, ATTACK = PAIR_KINDS = "genuine", "impostor", "attack"


def integrated_figures(
    scores: Floats, kinds: Array, made_of: Mapping[str, Mask]
) -> dict[str, Figure]:
    """Every figure by name. `made_of` marks the attacks of each material.

    A failure lets nobody in, so it counts as a rejection. Only the strict accuracy counts it as
    an error whatever the pair.
    """
    accepted, failed, genuine = scores >= DECISION_POINT, np.isnan(scores), kinds == GENUINE
    right = accepted == genuine
    return {
        "fnmr": Rate.of(~accepted[genuine]),
        "fmr": Rate.of(accepted[kinds == IMPOSTOR]),
        "iapmr": Rate.of(accepted[kinds == ATTACK]),
        "accuracy": Rate.of(right),
        "strict_accuracy": Rate.of(right & ~failed),
        "frej": Rate.of(failed),
        **{f"iapmr/{name}": Rate.of(accepted[attacks]) for name, attacks in made_of.items()},
    }
