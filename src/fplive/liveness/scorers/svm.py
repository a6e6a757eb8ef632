"""Linear SVMs, by scikit-learn."""

import threading
import warnings
from collections.abc import Sequence

from fplive.arrays import Floats, Mask
from fplive.liveness.parameters import LEAST_SQUARES_PENALTY

MOST_KERNEL_ROWS = 5000  # up to here LIBSVM on the rows' products is the quicker solver
MOST_PASSES = 300  # bounds LIBLINEAR's time; later passes barely move the boundary

_LIBLINEAR = threading.Lock()  # it has one random generator for all threads


def fit_least_squares(rows: Floats, live: Mask, shares: Floats) -> tuple[Floats, float]:
    """Suykens and Vandewalle's (1999): one solve, and no row weighs more for being hard."""
    from sklearn.linear_model import Ridge

    svm = Ridge(LEAST_SQUARES_PENALTY, copy_X=False).fit(rows, 2.0 * live - 1, shares)
    return svm.coef_, float(svm.intercept_)


def fit_svms(
    rows: Floats, live: Mask, c_values: Sequence[float], *, balanced: bool = True
) -> list[tuple[Floats, float]]:
    """The weights and bias for each value of C. `balanced` gives both classes the same weight."""
    from sklearn.svm import SVC

    class_weight = "balanced" if balanced else None
    if len(rows) > MOST_KERNEL_ROWS:
        return [_by_liblinear(rows, live, c, class_weight) for c in c_values]
    products = (rows @ rows.T).astype(float)
    fitted = (
        SVC(kernel="precomputed", C=c, class_weight=class_weight).fit(products, live)
        for c in c_values
    )
    return [(svm.dual_coef_[0] @ rows[svm.support_], float(svm.intercept_[0])) for svm in fitted]


def _by_liblinear(
    rows: Floats, live: Mask, c: float, class_weight: str | None
) -> tuple[Floats, float]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    svm = LinearSVC(
        C=c, loss="hinge", class_weight=class_weight, max_iter=MOST_PASSES, random_state=0
    )
    with _LIBLINEAR, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm.fit(rows, live)
    return svm.coef_[0], float(svm.intercept_[0])
