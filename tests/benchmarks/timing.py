"""Times calls, and prints Markdown tables of the ratios."""

from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import BytesIO, StringIO
from statistics import median
from time import perf_counter

import numpy as np
from matplotlib.figure import Figure


def timed(call, *arguments, **options):
    """The median seconds of up to five runs, stopping once they total two seconds; and a result."""
    seconds = []
    while len(seconds) < 5 and sum(seconds) < 2:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            began = perf_counter()
            result = call(*arguments, **options)
            seconds.append(perf_counter() - began)
    return median(seconds), result


def save(plot):
    write = plot.savefig if isinstance(plot, Figure) else partial(plot.save, verbose=False)
    write(BytesIO(), format="png", dpi=100)


def agree(found, expected):
    """To within float32 rounding, in which some libraries sum their trees."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


def table(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def versus(work, ours, peers, *more):
    """A row that compares our seconds with the fastest of the peers'."""
    name = min(peers, key=peers.get)
    row(work, f"{ours:.2f} s", f"{peers[name]:.2f} s, {name}", f"{peers[name] / ours:.1f}x", *more)
