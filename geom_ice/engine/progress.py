"""A progress bar for someone who is watching, and for nobody else."""

import sys
from typing import Any

DELAY_SECONDS = 2


def is_watched() -> bool:
    """Whether output goes to a terminal or a live notebook, rather than a document or a log."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        # Quarto and nbconvert run cells with input turned off.
        return bool(getattr(shell.kernel, "_allow_stdin", False))  # type: ignore[union-attr]
    return sys.stderr is not None and sys.stderr.isatty()


def progress_bar(total: int, progress: bool | None) -> Any:
    """A tqdm bar: at once if `progress` is true, and after a delay if it is None."""
    from tqdm import tqdm

    shown = is_watched() if progress is None else progress
    delay = DELAY_SECONDS if progress is None else 0
    return tqdm(total=total, unit=" rows", delay=delay, leave=False, disable=not shown)
