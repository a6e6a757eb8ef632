"""Learns BSIF filters by independent component analysis (Kannala and Rahtu, 2012)."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from fplive.arrays import Floats
from fplive.errors import SetupError
from fplive.ridges.region import Region

PATCHES = 50_000  # the thesis's number
MOST_ITERATIONS = 500


def _patches(region: Region, window: int, count: int, rng: Generator) -> Floats:
    """Flat patches centred under the mask, from the image scaled to a variance of 1."""
    reach = window // 2
    rows, columns = np.nonzero(region.mask[reach:-reach, reach:-reach])
    picks = rng.integers(len(rows), size=count)
    patches = sliding_window_view(region.image, (window, window))[rows[picks], columns[picks]]
    flat = patches.reshape(count, -1) / (region.image[region.mask].std() + 1e-9)
    return np.asarray(flat - flat.mean(axis=1, keepdims=True))


def learn_bank(regions: Sequence[Region], shape: tuple[int, int], seed: int) -> Floats:
    """(bits, window, window): whitens patches to their strongest components, then unmixes them."""
    window, bits = shape
    rng = np.random.default_rng(seed)
    rows = np.vstack([_patches(each, window, PATCHES // len(regions), rng) for each in regions])
    rows -= rows.mean(axis=0)
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    variances, axes = variances[::-1][:bits], axes[:, ::-1][:, :bits]
    if variances[-1] < 1e-9:
        raise SetupError(f"the images have too little texture for {bits} filters; use others")
    # LAPACK builds differ in the signs that they give; ICA's result should not.
    whitening = (axes * np.sign(np.arange(len(axes)) ** 1.5 @ axes) / np.sqrt(variances)).T
    with warnings.catch_warnings():
        # Two filters that still trade places slowly are as good as any others.
        warnings.simplefilter("ignore", ConvergenceWarning)
        ica = FastICA(whiten=False, max_iter=MOST_ITERATIONS, random_state=seed).fit(
            rows @ whitening.T
        )
    return np.asarray(ica.components_ @ whitening).reshape(bits, window, window)
