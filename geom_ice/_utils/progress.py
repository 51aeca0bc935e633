"""One progress bar for a whole call, shown only when someone is watching."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, NoReturn, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

T = TypeVar("T")

DELAY_SECONDS = 2
BAR_FORMAT = "geom_ice {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"

# While a step is being computed: the bar, and the share of it at which the step ends.
_current_step: ContextVar[tuple["tqdm[NoReturn]", float] | None] = ContextVar("step", default=None)


def track(
    results: Iterable[T], total: int, progress: bool | None, size: Callable[[T], int] = lambda _: 1
) -> Iterator[T]:
    """Yield lazily computed results, and advance the bar by the `size` of each out of `total`.

    If computing a result calls `track` again, the inner call fills that result's part of the bar.
    """
    outer_step = _current_step.get()
    bar, end = outer_step or (_new_bar(progress), 1.0)
    start, done = bar.n, 0
    unit = (end - start) / max(total, 1)
    results = iter(results)
    with nullcontext() if outer_step else bar:
        while True:
            token = _current_step.set((bar, min(end, start + (done + 1) * unit)))
            try:
                result = next(results)
            except StopIteration:
                return
            finally:
                _current_step.reset(token)
            done += size(result)
            bar.update(max(0, min(end, start + done * unit) - bar.n))
            yield result


def _new_bar(progress: bool | None) -> "tqdm[NoReturn]":
    """Create a bar that shows at once if `progress` is true, and after a delay if it is None."""
    from tqdm import tqdm

    is_shown = _is_watched() if progress is None else progress
    delay = DELAY_SECONDS if progress is None else 0
    return tqdm(total=1, bar_format=BAR_FORMAT, delay=delay, leave=False, disable=not is_shown)


def _is_watched() -> bool:
    """Whether output goes to a terminal or a live notebook, rather than a document or a log."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        # Quarto and nbconvert run cells with input turned off.
        return bool(getattr(shell.kernel, "_allow_stdin", False))  # type: ignore[union-attr]
    return sys.stderr is not None and sys.stderr.isatty()
