"""Makes a trained model into a bundle, with its card."""

from collections.abc import Sequence
from math import isnan

import numpy as np

from fplive.datasets.labelled import Item, readable
from fplive.liveness.bundle import Bundle, Card, subject_digest
from fplive.metrics.rates import figures
from fplive.training.samples import labels
from fplive.training.trainer import Trained

CARD_FIGURES = {"ace": "ACE", "strict_ace": "strict ACE", "eer": "EER", "frej": "Frej"}
LIVE_ONLY_FIGURES = {"strict_ferrlive": "live not accepted", "frej": "Frej"}
GLASS_IMAGES = 40


def build_bundle(trained: Trained, dataset: int, sensor: str, source: str) -> Bundle:
    usable, results = trained.samples.usable, trained.out_of_fold()
    live = labels(usable)
    rates = figures(
        np.array([result.score for _, result in results], float),
        np.array([item.live for item, _ in results]),
    )
    terms = (term for head in trained.recipe.heads for term in head.terms)
    descriptors = [trained.recipe.texture, *(term.descriptor for term in terms)]
    origins = dict.fromkeys(each.credit for each in descriptors if each.credit)
    shown = LIVE_ONLY_FIGURES if live.all() else CARD_FIGURES
    card = Card(
        dataset=dataset,
        sensor=sensor,
        training_data=source,
        recipe=str(trained.recipe),
        filters="; ".join(origins),
        live_images=int(live.sum()),
        fake_images=int((~live).sum()),
        cross_validated={
            name: round(rates[key], 2) for key, name in shown.items() if not isnan(rates[key])
        },
        grouped=trained.folds.grouped,
        user_specific=usable[0].shift is not None,
        seed=trained.seed,
        ridge_period=round(trained.recipe.ridge_period or 0, 2),
        glass=glass_level([sample.item for sample in usable]),
        notes=trained.notes,
        seen=seen_in([pair for each in trained.all_samples for pair in each.digests]),
    )
    return Bundle(card, trained.model)


def glass_level(items: Sequence[Item]) -> float:
    return float(np.median([np.percentile(each, 98) for each in readable(items, GLASS_IMAGES)]))


def seen_in(digests: Sequence[tuple[Item, str]]) -> list[str]:
    """What a bundle keeps of its training set: digests of the images and of the subjects' ids."""
    subjects = {subject_digest(item.subject) for item, _ in digests if item.subject}
    return sorted(subjects | {digest for _, digest in digests})
