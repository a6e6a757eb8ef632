"""One image's working memory should serve the next, without a trip through the kernel."""

from functools import cache

import numpy as np

BLOCK = 12 << 20  # bytes; twice this holds the work on a 500 x 500 print


@cache
def keep_working_memory() -> None:
    """glibc keeps twice the largest block that was freed: see M_MMAP_THRESHOLD in mallopt(3).

    The block is never written to, so it costs nothing under other allocators.
    """
    np.empty(BLOCK, np.uint8)
