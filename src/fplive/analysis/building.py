"""What `train` does around the fitting: measures the model, audits it and writes its card."""

from dataclasses import dataclass
from math import isnan

from fplive.analysis.audit import Audit, audit
from fplive.analysis.changes import TURNS
from fplive.analysis.overlap import seen_in
from fplive.analysis.scored import Scored
from fplive.arrays import Grey
from fplive.descriptors.steered import Steered
from fplive.detector.bundle import Bundle, Card
from fplive.detector.model import Result
from fplive.inputs.datasets import Item
from fplive.metrics.bootstrap import Estimate
from fplive.training.calibration import OperatingPoint
from fplive.training.samples import Sampler, Samples, labels
from fplive.training.trainer import Trained, train

CARD_FIGURES = {"ace": "ACE", "strict_ace": "strict ACE", "eer": "EER", "frej": "Frej"}


@dataclass(frozen=True)
class Built:
    trained: Trained
    held_out: Scored
    figures: dict[str, Estimate]
    audit: Audit
    seed: int

    def bundle(self, dataset: int, sensor: str, source: str, *, user_specific: bool) -> Bundle:
        model, live = self.trained.model, labels(self.trained.samples.usable)
        origins = ["steered Gaussian derivatives"]
        origins += [f"BSIF {model.recipe.banks.origin}"] * (
            set(model.recipe.filters()) != {Steered.name}
        )
        rates = {label: self.figures[key].value for key, label in CARD_FIGURES.items()}
        card = Card(
            dataset=dataset,
            sensor=sensor,
            training_data=source,
            filters="; ".join(origins),
            live_images=int(live.sum()),
            fake_images=int((~live).sum()),
            cross_validated={
                name: round(rate, 2) for name, rate in rates.items() if not isnan(rate)
            },
            grouped=self.trained.folds.grouped,
            user_specific=user_specific,
            seed=self.seed,
            seen=seen_in(self.trained.samples.digests),
        )
        return Bundle(card, model)


def build(samples: Samples, sampler: Sampler, point: OperatingPoint) -> Built:
    trained = train(samples, sampler.recipe, point, sampler.seed, sampler.jobs)
    models = trained.models_by_item()
    shifts = {sample.item: sample.shift for sample in samples.usable}

    def out_of_fold(item: Item, image: Grey) -> Result:
        return models[item].score(image, shifts[item])

    held_out = Scored.of(trained.out_of_fold())
    audited = audit(list(models), out_of_fold, TURNS, sampler.jobs)
    return Built(trained, held_out, held_out.estimates(), audited, sampler.seed)
