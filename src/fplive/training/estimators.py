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
    """A scikit-learn classifier of fingerprint images, which trains what `liveness train` does.

    An image that cannot be judged is predicted not to be live. There is no `predict_proba`.
    Each fit extracts its features again; `compare` can cache them, and suits many recipes better.

    Parameters
    ----------
    descriptor : str or subclass of Descriptor, default="steered"
        A SPEC, such as "bsif:window=7" or the fusion "lbp+lpq". A class runs with its defaults.
    whole_frame : bool, default=False
        Whether to describe the scanner's glass as well as the finger.
    live_only : bool, default=False
        Whether to learn from the live prints alone. This needs 20 fingers.
    target_ferrlive, target_ferrfake : float, optional
        The percentage, from 0 to 50, of live prints to reject or of fakes to accept, which then
        places the threshold. Set at most one. A live-only classifier takes only the first.
    filters : path, optional
        A BSIF filter bank, a network's file, or a folder of them, in place of those that ship.
    random_state : int, RandomState or None, default=0
        The seed, from 0 to 2147483647. For None or a RandomState, the card records the seed drawn.
    n_jobs : int, optional
        The number of cores to use. None and -1 use all of them.

    Attributes
    ----------
    bundle_ : Bundle
        The trained model. `bundle_.card.cross_validated` holds its errors in percent.
    classes_ : ndarray of shape (2,)
        The label for a fake and then the label for a live print, in the type of `y`.

    Examples
    --------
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
        """Trains the model, and measures it by cross-validation.

        Parameters
        ----------
        X : iterable of images
            Paths, arrays, bytes, open files or Pillow images.
        y : iterable of bool or int, optional
            True or 1 for each live print, and False or 0 for each fake. A live-only classifier
            needs none.
        groups : iterable, optional
            Each image's person or finger. A group stays in one fold. By default, LivDet file
            names give the groups. In a search, `set_fit_request(groups=True)` asks for them.
        calibrate_on : tuple, optional
            A held-out `(X, y)` or `(X, y, groups)`, which gives the classifier's thresholds and
            the errors. Use it if your own network has learnt from `X`.

        Returns
        -------
        self : LivenessClassifier

        Raises
        ------
        ValueError
            If the labels, the groups, a target or the seed are not valid.
        SetupError
            If the descriptor is not valid, too few images are usable, `calibrate_on` overlaps
            `X`, or the model is not clearly better than chance.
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
        """Scores each image, so that 0 or more means live.

        Parameters
        ----------
        X : iterable of images
            Paths, arrays, bytes, open files or Pillow images.

        Returns
        -------
        ndarray of shape (n_images,)
            The unrounded degree of liveness minus 50, or -51 for an image that cannot be judged.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.
        """
        check_is_fitted(self)
        results = _on_each(self.bundle_.model.score, X, self.n_jobs)
        return np.array([REFUSED if r.score is None else r.score - DECISION_POINT for r in results])

    def predict(self, X: Iterable[Source]) -> Array:  # noqa: N803
        """Tells whether each image is a live print.

        Parameters
        ----------
        X : iterable of images
            Paths, arrays, bytes, open files or Pillow images.

        Returns
        -------
        ndarray of shape (n_images,)
            True or 1 for a live print. False or 0 for a fake, or an image that cannot be judged.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.
        """
        accepted = self.decision_function(X) >= 0
        return np.asarray(self.classes_[accepted.astype(int)])

    def save(
        self,
        path: str | os.PathLike[str],
        dataset: int | None = None,
        sensor: str = UNNAMED_SENSOR,
        source: str | None = None,
    ) -> None:
        """Writes the model as a bundle, which `Detector` and the `liveness` command can open.

        Parameters
        ----------
        path : path
            The file to write. It may replace a bundle for the same dataset, but no other file.
        dataset : int, optional
            The number that selects this sensor, from 0 to 2147483647. By default it is the one in
            a name such as `dataset-2.fplive`, or else 1.
        sensor, source : str, optional
            The sensor's name and the origin of the training data, for the bundle's card.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.
        ValueError
            If `dataset` is out of range.
        SetupError
            If another file would be lost, or the file's name gives another dataset number.

        Warns
        -----
        UserWarning
            If no installed package offers the descriptor's class. The bundle opens once one does.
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
    """A scikit-learn transformer that gives a descriptor's features, one row for each image.

    It learns nothing, so `transform` works without `fit`. If a descriptor gives an image many
    rows, as HIG does, their mean is used.

    Parameters
    ----------
    descriptor : str or subclass of Descriptor, default="steered"
        A SPEC, such as "bsif:window=7" or the fusion "lbp+lpq". A class runs with its defaults.
    whole_frame : bool, default=False
        Whether to describe the scanner's glass as well as the finger.
    filters : path, optional
        A BSIF filter bank, a network's file, or a folder of them, in place of those that ship.
    n_jobs : int, optional
        The number of cores to use. None and -1 use all of them.

    Examples
    --------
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
        """Checks the parameters. Nothing is learnt.

        Parameters
        ----------
        X, y : ignored

        Returns
        -------
        self : LivenessFeatures

        Raises
        ------
        SetupError
            If the descriptor or its filters are not valid.
        """
        self._channel()
        return self

    def transform(self, X: Iterable[Source]) -> Floats:  # noqa: N803
        """Describes each image.

        Parameters
        ----------
        X : iterable of images
            Paths, arrays, bytes, open files or Pillow images.

        Returns
        -------
        ndarray of shape (n_images, n_features)
            The row of an image that cannot be described is all NaN.

        Raises
        ------
        SetupError
            If the descriptor or its filters are not valid.
        """
        channel = self._channel()
        failed = np.full(channel.length, np.nan)
        described = _on_each(describer(channel, self.whole_frame), X, self.n_jobs)
        rows = [failed if isinstance(r, CannotJudgeError) else r.mean(axis=0) for r in described]
        return np.reshape(rows, (len(rows), channel.length))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Names the columns that `transform` gives.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str, of shape (n_features,)
            The descriptor and the column's index, such as "lbp_0".
        """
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
