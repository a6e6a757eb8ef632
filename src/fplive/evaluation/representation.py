"""What embeddings are worth: their size, and the error of a fresh linear classifier on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fplive.arrays import Floats, Mask
from fplive.datasets.labelled import Item
from fplive.errors import SetupError
from fplive.evaluation.matrices import Matrix
from fplive.evaluation.scored import Scored
from fplive.liveness.parameters import MIN_PER_CLASS
from fplive.liveness.result import Result
from fplive.metrics.bootstrap import Estimate
from fplive.training.folds import make_folds

MOST_BYTES = 512  # LivDet's limit


@dataclass(frozen=True)
class Embedded:
    items: Sequence[Item]
    matrix: Matrix
    usable: Mask

    @classmethod
    def of(cls, scored: Scored, matrix: Matrix) -> "Embedded":
        """The row of an image without a score only holds its place."""
        usable = np.isfinite(matrix.rows).all(axis=1) & ~np.isnan(scored.scores)
        return cls([item for item, _ in scored.pairs], matrix, usable)

    def examples(self) -> tuple[Floats, Mask]:
        """The usable rows and their labels, if there are enough to learn from."""
        live = np.array([item.live for item in self.items], bool)[self.usable]
        if min(live.sum(), (~live).sum()) < MIN_PER_CLASS:
            raise SetupError(
                f"a classifier needs the embeddings of {MIN_PER_CLASS} live and {MIN_PER_CLASS} "
                f"fake images, but {live.sum()} live and {(~live).sum()} fake have one"
            )
        return self.matrix.rows[self.usable], live


@dataclass(frozen=True)
class Representation:
    values: int  # in one embedding
    value_type: str
    size: int  # bytes
    fitted: str  # how the classifier learnt
    figures: dict[str, Estimate]  # the classifier's, by the names of liveness figures

    @property
    def within_limit(self) -> bool:
        return self.size <= MOST_BYTES


def measure_embeddings(tested: Embedded, training: Embedded | None, seed: int) -> Representation:
    """Without `training`, each row is judged by a classifier that has not seen its subject."""
    scores = np.full(len(tested.items), np.nan)
    if training:
        fitted = f"fitted to {training.usable.sum()} other images"
        if tested.usable.any():
            scores[tested.usable] = _scores(*training.examples(), tested.matrix.rows[tested.usable])
    else:
        rows, live = tested.examples()
        places = np.flatnonzero(tested.usable)
        folds = make_folds([tested.items[place].group for place in places.tolist()], live, seed)
        for held in folds.held_out:
            scores[places[held]] = _scores(rows[~held], live[~held], rows[held])
        by = "subject or finger" if folds.grouped else "image, which is optimistic"
        fitted = f"cross-validated on these images by {by}"
    results = (Result(None if np.isnan(score) else score) for score in scores.tolist())
    figures = Scored.of(zip(tested.items, results, strict=True)).estimates()
    matrix = tested.matrix
    return Representation(
        matrix.rows.shape[1], matrix.value_type, matrix.row_bytes, fitted, figures
    )


def _scores(rows: Floats, live: Mask, probes: Floats) -> Floats:
    """Nothing is tuned, so that every entry meets the same classifier."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    linear = LogisticRegression(class_weight="balanced", max_iter=1000)
    classifier = make_pipeline(StandardScaler(), linear).fit(rows, live)
    return np.asarray(100 * classifier.predict_proba(probes)[:, 1])
