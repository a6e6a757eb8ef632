"""A model on disk, with its card. docs/development.md describes the format."""

import hashlib
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from fplive.arrays import Array
from fplive.descriptors.banks import Banks
from fplive.errors import SetupError
from fplive.files.archive import read_archive, write_archive
from fplive.liveness.codec import decode, encode, encode_plugin, require_response, response
from fplive.liveness.features import Features
from fplive.liveness.migrations import migrated_bundle
from fplive.liveness.model import Model
from fplive.liveness.pipeline import Pipeline

KIND = "bundle"
FORMAT = 3
SUFFIX = ".fplive"
UNNAMED_SENSOR = "unnamed sensor"
BANK = "bank/"
RESPONSE = "response/"
PARTS = [each.name for each in fields(Model)[1:]]  # what follows the pipeline


@dataclass(frozen=True)
class Card:
    """What a user should know of a model before trusting it."""

    dataset: int
    sensor: str
    training_data: str
    recipe: str
    filters: str
    live_images: int
    fake_images: int
    cross_validated: dict[str, float]  # percent
    grouped: bool  # whether the folds kept each subject or finger together
    user_specific: bool = False
    seed: int = 0
    ridge_period: float | None = None  # the sensor's median, in pixels
    glass: float | None = None  # the usual grey of its brightest pixels
    notes: list[str] = field(default_factory=list)
    parent: str | None = None  # the bundle that this one was adapted from
    parent_sensor: str | None = None  # and its `sensor_kind`
    edition: int | None = None
    job: str | None = None  # a digest of the data and the options, by which a run resumes
    # Digests that let `evaluate` notice a test set which overlaps the training set.
    seen: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"{self.sensor}, user-specific" if self.user_specific else self.sensor

    @property
    def sensor_kind(self) -> str:
        """What a gallery knows its sensor by. Retraining and adapting keep it."""
        unnamed = self.sensor == UNNAMED_SENSOR
        return self.parent_sensor or (f"{self.sensor} {self.dataset}" if unnamed else self.sensor)

    def require_real_fakes(self, allow_live_only: bool) -> None:
        """For a model that is to say who someone is."""
        if not (self.fake_images or allow_live_only):
            raise SetupError(
                f"the bundle of {self.sensor} has met no real fake, so many fakes would pass it; "
                "train it with fakes, or add --allow-live-only (in Python, allow_live_only=True)"
            )

    def __str__(self) -> str:
        name = f"dataset {self.dataset}, {self.title}"
        if self.parent:
            adapted = f"adapted to {self.live_images} live images from {self.training_data}"
            return f"{name}, {adapted}; its parent is {self.parent}"
        if not self.fake_images:
            trained = f"trained on {self.live_images} live images from {self.training_data}"
            return f"{name}, {trained}; it has met no real fake"
        images = f"{self.live_images} live and {self.fake_images} fake images"
        return f"{name}, trained on {images} from {self.training_data}"


@dataclass(frozen=True)
class Bundle:
    card: Card
    model: Model


def subject_digest(subject: str) -> str:
    return hashlib.sha256(f"subject {subject!a}".encode()).hexdigest()[:16]


def save_bundle(bundle: Bundle, path: Path) -> None:
    model = bundle.model
    arrays: dict[str, Array] = {BANK + n: bank for n, bank in model.pipeline.filters().items()}
    parts = {"stages": model.pipeline.stages, **{name: getattr(model, name) for name in PARTS}}
    header = {name: encode(part, name, arrays) for name, part in parts.items()}
    if plugins := model.pipeline.plugins:
        header["plugins"] = list(map(encode_plugin, plugins))
        arrays |= {f"{RESPONSE}{index}": response(each) for index, each in enumerate(plugins)}
    write_archive(path, KIND, FORMAT, {**header, "card": asdict(bundle.card)}, arrays)


def read_card(path: Path) -> Card:
    """Verifies the file's checksum, but neither builds nor runs its model."""
    with read_archive(path, KIND, FORMAT) as (header, arrays):
        return Card(**migrated_bundle(header, arrays)["card"])


def load_bundle(path: Path) -> Bundle:
    with read_archive(path, KIND, FORMAT) as (header, arrays):
        header = migrated_bundle(header, arrays)
        banks = {name.removeprefix(BANK): a for name, a in arrays.items() if name.startswith(BANK)}
        stages, *parts = decode(
            [header.get(n) for n in ("stages", *PARTS)], arrays, Banks.stored(banks)
        )
        model = Model(Pipeline(stages), *parts)
        for index, each in enumerate(model.pipeline.plugins):
            require_response(each, arrays[f"{RESPONSE}{index}"], header["plugins"][index])
        _rehearse(model)
        return Bundle(Card(**header["card"]), model)


def _rehearse(model: Model) -> None:
    """Parts that do not fit each other fail here, and not in the middle of a list."""
    model.pipeline.filters()
    for network in model.pipeline.networks:
        network.rehearse()
    features: Features = {}
    for stage in model.pipeline.measurements:
        features |= stage.placeholders()
    for scorer in model.scorers:
        scorer.judge(features)
    if model.embedding:
        model.embedding.of(features, [0])
    model.decide(features)
