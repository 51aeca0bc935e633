"""Whether the tree sweep repays loading numba, or compiling, in this process."""

import os
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

LOAD_SECONDS, COMPILE_SECONDS = 0.45, 1.7
FIRST_PROBE, PROBE_SECONDS = 1_024, 0.01

# Small jobs add up: once they have cost as much as starting would, later ones are swept too.
seconds_so_far = 0.0


def repays(predict: Callable[[int], object], cells: int) -> bool:
    """Decide for a job of that many cells. `predict` sends some number of them to the model."""
    global seconds_so_far
    if seconds_so_far >= COMPILE_SECONDS:  # then the cache need not be looked for
        return True
    needed = LOAD_SECONDS if _is_compiled() else COMPILE_SECONDS
    if seconds_so_far < needed:
        seconds_so_far += cells * _seconds_a_cell(predict, cells)
    return seconds_so_far >= needed


def _seconds_a_cell(predict: Callable[[int], object], cells: int) -> float:
    def timed(count: int) -> float:
        began = perf_counter()
        predict(count)
        return perf_counter() - began

    fixed, count = timed(16), FIRST_PROBE
    while (seconds := timed(count) - fixed) < PROBE_SECONDS and 32 * count < cells:
        count *= 4
    return max(0, seconds) / count


def _is_compiled() -> bool:
    """Looks for numba's cache, since importing numba to ask takes as long as a small job."""
    kernel = Path(__file__).with_name("kernel.py")
    indexes = Path(os.environ.get("NUMBA_CACHE_DIR") or kernel.parent).glob("*/kernel.sweep-*.nbi")
    return any(index.stat().st_mtime >= kernel.stat().st_mtime for index in indexes)
