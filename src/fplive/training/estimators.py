"""Training and feature extraction as scikit-learn estimators."""

import operator
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, column_or_1d

from fplive.arrays import Array, Floats
from fplive.datasets.labelled import Item, labelled_items
from fplive.descriptors.banks import Banks
from fplive.descriptors.channel import Channel
from fplive.descriptors.plugins import how_to_offer, package_of
from fplive.descriptors.registry import DEFAULT_SPEC, Spec
from fplive.errors import CannotJudgeError
from fplive.images.loading import Source, count_of, queued_each, require_many, snapshot
from fplive.limits import DECISION_POINT, MAX_NUMBER
from fplive.liveness.bundle import UNNAMED_SENSOR
from fplive.liveness.extraction import describer
from fplive.liveness.scorers.thresholds import Target
from fplive.liveness.store import number_in_name, save_checked
from fplive.parallel import map_over
from fplive.training.job import Job, build_bundle
from fplive.training.recipe import LiveOnlyRecipe, Recipe

REFUSED = -DECISION_POINT - 1  # the decision function of an image that gets -1000: below all others
MOST_TARGET = 50  # percent


class LivenessClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What `liveness train` trains, over paths or arrays. True, or 1, is live.

    The parameters are the command's options, with the targets in percent. An image that cannot
    be judged is predicted not to be live. `bundle_.card` has the cross-validated error.
    `descriptor` is a SPEC, or your own subclass of `Descriptor`.

    >>> prints = sorted(Path("train").rglob("*.png"))
    >>> live = [path.parent.name == "Live" for path in prints]
    >>> classifier = LivenessClassifier("lbp").fit(prints, live)
    >>> classifier.predict(["live.png", "fake.png"]).tolist()
    [True, False]
    >>> classifier.save("lbp.fplive", dataset=2, sensor="My scanner")
    """

    def __init__(
        self,
        descriptor: Spec = DEFAULT_SPEC,
        *,
        whole_frame: bool = False,
        live_only: bool = False,
        target_ferrlive: float | None = None,
        target_ferrfake: float | None = None,
        filters: str | os.PathLike[str] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.descriptor = descriptor
        self.whole_frame = whole_frame
        self.live_only = live_only
        self.target_ferrlive = target_ferrlive
        self.target_ferrfake = target_ferrfake
        self.filters = filters
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Iterable[Source],  # noqa: N803
        y: Iterable[object] | None = None,
        groups: Iterable[object] | None = None,
        calibrate_on: tuple[Any, ...] | None = None,
    ) -> Self:
        """`groups` names each image's person or finger; by default, its file's LivDet name does.

        A live-only classifier needs no `y`. `calibrate_on` is a held-out `(X, y[, groups])`.
        """
        if not isinstance(calibrate_on, tuple | None):
            raise ValueError("calibrate_on is a tuple: (X, y) or (X, y, groups)")
        items, labels = self._labelled(X, y, groups)
        held_out = None if calibrate_on is None else self._labelled(*calibrate_on)[0]
        # A search hands over NumPy's scalars, which a bundle's JSON cannot hold.
        kind = LiveOnlyRecipe if self.live_only else Recipe
        recipe = kind.parse(self.descriptor, bool(self.whole_frame), _banks(self.filters))
        recipe = replace(recipe, target=self._target())
        recipe.require_enough(items, "were given")
        job = Job(recipe, self._seed(), _jobs(self.n_jobs))
        trained = job.run(items, held_out)
        self.bundle_ = build_bundle(trained, 1, UNNAMED_SENSOR, "the caller's images")
        self.classes_ = np.array([0, 1], labels.dtype)
        return self

    def decision_function(self, X: Iterable[Source]) -> Floats:  # noqa: N803
        """The unrounded degree less 50, and -51 for an image that cannot be judged."""
        check_is_fitted(self)
        results = _on_each(self.bundle_.model.score, X, self.n_jobs)
        return np.array([REFUSED if r.score is None else r.score - DECISION_POINT for r in results])

    def predict(self, X: Iterable[Source]) -> Array:  # noqa: N803
        accepted = self.decision_function(X) >= 0
        return np.asarray(self.classes_[accepted.astype(int)])

    def save(
        self,
        path: str | os.PathLike[str],
        dataset: int | None = None,
        sensor: str = UNNAMED_SENSOR,
        source: str | None = None,
    ) -> None:
        """Writes the bundle. It replaces a bundle for the same dataset, but no other file.

        The number is by default that in a name such as `dataset-2.fplive`, or else 1.
        """
        check_is_fitted(self)
        if dataset is None:
            named = number_in_name(Path(path))
            dataset = 1 if named is None else named
        card = replace(self.bundle_.card, dataset=_number("dataset", dataset), sensor=str(sensor))
        card = replace(card, training_data=str(source or card.training_data))
        save_checked(replace(self.bundle_, card=card), Path(path))
        for each in self.bundle_.model.pipeline.plugins:
            if not package_of(type(each)):
                advice = f"a bundle holds no code, so to open {path}, {how_to_offer(each.name)}"
                warnings.warn(advice, stacklevel=2)

    def _labelled(
        self,
        sources: Iterable[Source],
        y: Iterable[object] | None = None,
        groups: Iterable[object] | None = None,
    ) -> tuple[list[Item], Array]:
        given = _images(sources)
        require_many(given)
        images = list(map(snapshot, given))  # paths as they were written, for their LivDet names
        labels = _checked_labels([True] * len(images) if y is None and self.live_only else y)
        return labelled_items(images, labels.astype(bool), groups), labels

    def _target(self) -> Target:
        targets = self.target_ferrlive, self.target_ferrfake
        if None not in targets or not all(0 <= (each or 0) <= MOST_TARGET for each in targets):
            raise ValueError(f"set at most one target, as a percentage from 0 to {MOST_TARGET}")
        return Target(*(None if each is None else float(each) / 100 for each in targets))

    def _seed(self) -> int:
        """One is drawn where none is given, so that the card can tell it."""
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return int(check_random_state(self.random_state).randint(MAX_NUMBER))
        return _number("random_state", self.random_state)

    def __sklearn_tags__(self) -> Any:
        tags = _over_images(super().__sklearn_tags__())
        tags.classifier_tags.multi_class = False
        return tags


class LivenessFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Any descriptor's features, a row an image, with NaN for a failed one. It learns nothing.

    A descriptor that gives an image many rows, as HIG does, gives their mean here.

    >>> rows = LivenessFeatures("lbp").fit_transform(["live.png", "missing.png"])
    >>> rows.shape, str(rows[1, 0])
    ((2, 54), 'nan')
    """

    def __init__(
        self,
        descriptor: Spec = DEFAULT_SPEC,
        *,
        whole_frame: bool = False,
        filters: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.descriptor = descriptor
        self.whole_frame = whole_frame
        self.filters = filters
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Source], y: object = None) -> Self:  # noqa: N803
        self._channel()
        return self

    def transform(self, X: Iterable[Source]) -> Floats:  # noqa: N803
        channel = self._channel()
        failed = np.full(channel.length, np.nan)
        described = _on_each(describer(channel, self.whole_frame), X, self.n_jobs)
        rows = [failed if isinstance(r, CannotJudgeError) else r.mean(axis=0) for r in described]
        return np.reshape(rows, (len(rows), channel.length))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        channel = self._channel()
        return np.array([f"{channel}_{index}" for index in range(channel.length)], object)

    def _channel(self) -> Channel:
        return Channel.parse(self.descriptor, _banks(self.filters))

    def __sklearn_tags__(self) -> Any:
        tags = _over_images(super().__sklearn_tags__())
        tags.requires_fit = False
        return tags


def _over_images(tags: Any) -> Any:
    tags.input_tags.two_d_array = False
    tags.input_tags.string = tags.input_tags.three_d_array = True
    return tags


def _images(given: Iterable[Source]) -> Iterable[Source]:
    if getattr(given, "shape", ())[1:] == (1,):  # a table's one column of paths
        return np.asarray(given)[:, 0]
    return given


def _on_each(
    work: Callable[[Source], Any], given: Iterable[Source], n_jobs: int | None
) -> Iterator[Any]:
    """Here a generator is read ahead, as a short list is."""
    images = _images(given)
    return map_over(count_of(images) or 0, work, queued_each(images), _jobs(n_jobs))


def _checked_labels(y: Iterable[object] | None) -> Array:
    labels = np.array(y if y is None or hasattr(y, "shape") else list(y))
    if labels.shape[1:] == (1,):
        labels = column_or_1d(labels, warn=True)
    if labels.ndim != 1 or labels.dtype.kind not in "biuf" or not np.isin(labels, (0, 1)).all():
        raise ValueError("y must be True or 1 for each live image, and False or 0 for each fake")
    return labels


def _number(name: str, given: int) -> int:
    if not 0 <= (number := operator.index(given)) <= MAX_NUMBER:
        raise ValueError(f"{name} is {number}; give a whole number from 0 to {MAX_NUMBER}")
    return number


def _banks(filters: str | os.PathLike[str] | None) -> Banks:
    return Banks(Path(filters) if filters else None)


def _jobs(n_jobs: int | None) -> int | None:
    from joblib import effective_n_jobs

    return None if n_jobs is None else int(effective_n_jobs(n_jobs))
