"""One progress bar for a whole call: for someone who is watching, and for nobody else."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")

DELAY_SECONDS = 2
LOOK = "geom_ice {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


def is_watched() -> bool:
    """Whether output goes to a terminal or a live notebook, rather than a document or a log."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        # Quarto and nbconvert run cells with input turned off.
        return bool(getattr(shell.kernel, "_allow_stdin", False))  # type: ignore[union-attr]
    return sys.stderr is not None and sys.stderr.isatty()


@dataclass(frozen=True)
class Stretch:
    """The part of a call's bar that some work fills."""

    bar: "tqdm[NoReturn]"
    start: float = 0
    width: float = 1

    def reach(self, share: float) -> None:
        """Say that this share of the work is done. Work done twice does not move the bar back."""
        self.bar.update(max(0, min(1, self.start + share * self.width) - self.bar.n))

    @contextmanager
    def part(self, position: int, count: int) -> Iterator[None]:
        """Give one of `count` equal parts to the work inside."""
        width = self.width / count
        outer = _current.set(Stretch(self.bar, self.start + position * width, width))
        try:
            yield
        finally:
            _current.reset(outer)
        self.reach((position + 1) / count)


_current: ContextVar[Stretch | None] = ContextVar("stretch", default=None)


@contextmanager
def stretch(progress: bool | None) -> Iterator[Stretch]:
    """The part that was set aside for this work, or else a new bar.

    That shows at once if `progress` is true, and after a delay if it is None.
    """
    from tqdm import tqdm

    if (given := _current.get()) is not None:
        yield given
        return
    shown = is_watched() if progress is None else progress
    delay = DELAY_SECONDS if progress is None else 0
    with tqdm(total=1, bar_format=LOOK, delay=delay, leave=False, disable=not shown) as bar:
        yield Stretch(bar)


def each(compute: Callable[[T], R], items: Sequence[T], progress: bool | None) -> Iterator[R]:
    """`compute` of each item, with an equal part of the bar for whatever it does."""
    with stretch(progress) as whole:
        for position, item in enumerate(items):
            with whole.part(position, len(items)):
                result = compute(item)
            yield result
