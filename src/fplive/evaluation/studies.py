"""The user studies of Ghiani's thesis (5.4). A user is a finger; figures are in percent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from sklearn.neighbors import NearestNeighbors

from fplive.arrays import Array, Floats, Ints, Mask
from fplive.errors import SetupError
from fplive.liveness.features import rows_name
from fplive.liveness.scorers.heads import Head
from fplive.liveness.scorers.svm import Scaling, fit_svms
from fplive.metrics.curves import Curve
from fplive.metrics.rates import percent
from fplive.training.samples import Sample, labels

RUNS = 10
ENROLLED = 3  # live images of a test finger
SVM_C = 10.0
MIN_USERS = 4
ANECDOTAL_BELOW = 30  # users


@dataclass(frozen=True)
class Population:
    rows: Floats
    live: Mask
    users: Array
    materials: Array

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Population":
        """Of the images whose finger is named. Voting rows are averaged into one."""
        named = [sample for sample in samples if sample.item.finger]
        return cls(
            np.array([sample.features[rows_name(0)].mean(axis=0) for sample in named]),
            labels(named),
            np.array([sample.item.finger for sample in named], str),
            np.array([sample.item.material or "" for sample in named], str),
        )

    def __getitem__(self, chosen: Array) -> "Population":
        return Population(
            self.rows[chosen], self.live[chosen], self.users[chosen], self.materials[chosen]
        )

    @property
    def names(self) -> Array:
        return np.unique(self.users)

    def having(self, live: int, fakes: int) -> "Population":
        """The users who have at least this many images of each class."""
        _, index = np.unique(self.users, return_inverse=True)
        enough = (np.bincount(index, self.live) >= live) & (np.bincount(index, ~self.live) >= fakes)
        return self[enough[index]]

    def halves(self, rng: Generator) -> tuple["Population", "Population"]:
        first = np.isin(self.users, rng.permutation(self.names)[: len(self.names) // 2])
        return self[first], self[~first]

    def shuffled(self, live: bool, rng: Generator) -> Iterator[Ints]:
        """Each user's images of one class, in random order."""
        for name in self.names:
            yield rng.permutation(np.flatnonzero((self.users == name) & (self.live == live)))

    def shifted(self, enrolled: Mask) -> "Population":
        """Each user's rows less the mean of that user's enrolled ones."""
        rows = self.rows.copy()
        for name in self.names:
            own = self.users == name
            rows[own] -= self.rows[own & enrolled].mean(axis=0)
        return replace(self, rows=rows)


@dataclass(frozen=True)
class Study:
    users: Population  # those with enough images of both classes
    test_users: int
    errors: dict[str, dict[str, float]]  # by training set, then by classifier
    neighbours: dict[str, float]
    eers: dict[str, float]  # original and shifted
    curves: dict[str, Curve]  # of all runs' scores together


def run_study(head: Head, data: Population, test: Population | None, seed: int) -> Study:
    """Without a `test` set, each run of the shift study tests on a random half of the users."""
    users = data.having(ENROLLED + 1, 2)
    probes = None if test is None else test.having(ENROLLED + 1, 1)
    if len(users.names) < MIN_USERS or (probes is not None and not len(probes.names)):
        raise SetupError(
            f"the studies need {MIN_USERS} fingers that each have {ENROLLED + 1} live and 2 fake "
            f"images, and a test set needs one with {ENROLLED + 1} live images and a fake; name "
            "the fingers as in 12_3.png, or in a CSV manifest"
        )
    rng = np.random.default_rng(seed)
    splits = [_external_and_internal(head, users, rng) for _ in range(RUNS)]
    shifts = [
        _with_and_without_shift(
            head, *(users.halves(rng) if probes is None else (users, probes)), rng
        )
        for _ in range(RUNS)
    ]
    return Study(
        users,
        test_users=(len(users.names) + 1) // 2 if probes is None else len(probes.names),
        errors={
            source: {name: float(np.mean([run[source][name] for run in splits])) for name in errors}
            for source, errors in splits[0].items()
        },
        neighbours=_neighbour_table(data),
        eers={
            n: 100 * float(np.mean([Curve.of(*run[n]).eer for run in shifts])) for n in shifts[0]
        },
        curves={
            n: Curve.of(*map(np.concatenate, zip(*(run[n] for run in shifts), strict=True)))
            for n in shifts[0]
        },
    )


def _external_and_internal(
    head: Head, users: Population, rng: Generator
) -> dict[str, dict[str, float]]:
    """Tables 5.5 to 5.7: trained on other users, or on other images of the tested users."""
    targets, others = users.halves(rng)
    known = np.zeros(len(targets.live), bool)
    for live in (True, False):
        for images in targets.shuffled(live, rng):
            known[images[: len(images) // 2]] = True
    test = targets[~known]
    errors = {}
    for source, training in (("external", others), ("internal", targets[known])):
        nearest = _nearest(training.rows, test.rows)
        answers = {"1-NN": training.live[nearest], "SVM": _margins(head, training, test) > 0}
        errors[source] = {name: percent(said != test.live) for name, said in answers.items()}
    return errors


def _nearest(rows: Floats, probes: Floats | None = None) -> Ints:
    """For each probe, or else for each row among the others."""
    return np.asarray(NearestNeighbors(n_neighbors=1).fit(rows).kneighbors(probes)[1][:, 0])


def _neighbour_table(data: Population) -> dict[str, float]:
    """Table 5.8. Each figure of a class is a share of the images that the one before counted."""
    nearest = data[_nearest(data.rows)]
    alike, same_user = nearest.live == data.live, nearest.users == data.users
    stated = ~data.live & (data.materials != "")
    return {
        "NN live": percent(alike[data.live]),
        "NN live, same user": percent(same_user[data.live & alike]),
        "NN fake": percent(alike[~data.live]),
        "NN fake, same user": percent(same_user[~data.live & alike]),
        "and same material": percent(
            (nearest.materials == data.materials)[stated & alike & same_user]
        ),
    }


def _with_and_without_shift(
    head: Head, training: Population, test: Population, rng: Generator
) -> dict[str, tuple[Floats, Mask]]:
    """Tables 5.9 to 5.11: the same probes both ways, the enrolled images left out."""
    enrolled = np.zeros(len(test.live), bool)
    for images in test.shuffled(True, rng):
        enrolled[images[:ENROLLED]] = True
    sets = {
        "original": (training, test[~enrolled]),
        "shifted": (training.shifted(training.live), test.shifted(enrolled)[~enrolled]),
    }
    return {name: (_margins(head, *pair), pair[1].live) for name, pair in sets.items()}


def _margins(head: Head, training: Population, test: Population) -> Floats:
    scaling = Scaling.fit(training.rows, head.blocks)
    [(weights, bias)] = fit_svms(scaling.apply(training.rows), training.live, [SVM_C])
    return np.asarray(scaling.apply(test.rows) @ weights + bias)
