"""One bar for a whole call, shown only to someone watching."""

import sys
from types import SimpleNamespace

import pytest
import tqdm
from oracles import simulated
from plotnine import ggplot

import geom_ice as gi
from geom_ice import pdp
from geom_ice._utils import progress
from geom_ice._utils.progress import track

DATA, _ = simulated(300)


def product(d):
    return d.a * d.b


@pytest.mark.parametrize(
    ("terminal", "delay", "setting", "shown"),
    [
        (True, 0, None, True),
        (True, 60, None, False),
        (False, 0, None, False),
        (True, 0, False, False),
        (False, 60, True, True),
    ],
)
def test_the_bar_is_for_someone_watching(capsys, monkeypatch, terminal, delay, setting, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    pdp(product, DATA, "a", progress=setting)
    assert ("%|" in capsys.readouterr().err) == shown


@pytest.mark.parametrize(
    "call",
    [
        lambda: gi.rank_features(product, DATA, progress=True),
        lambda: gi.h_statistic(product, DATA, sample=30, progress=True),
        lambda: pdp([product, product], DATA, ["a", "b"], se=True, progress=True),
        lambda: gi.bootstrap(lambda rows: lambda d: d.a, DATA, n=4, progress=True),
        lambda: gi.plot_interactions(product, DATA, sample=30, progress=True),
        lambda: (
            ggplot(DATA)
            + gi.stat_ice(model=product, feature=["a", "b"], progress=True)
            + gi.stat_pdp()
        ).draw(),
    ],
)
def test_a_whole_call_has_one_bar_that_fills(call, monkeypatch):
    bars = []

    class Bar(tqdm.tqdm):
        def update(self, n):
            super().update(n)
            if not self.disable:
                bars.append((self, self.n))

    monkeypatch.setattr(tqdm, "tqdm", Bar)
    call()
    assert len({id(bar) for bar, _ in bars}) == 1
    shares = [share for _, share in bars]
    assert len(set(shares)) > 3 and shares == sorted(shares) and shares[-1] == pytest.approx(1)


def test_a_kernel_without_its_private_flag_costs_only_the_bar(monkeypatch, capsys):
    shell = SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    assert list(track("ab", 2, progress=None)) == ["a", "b"]
    assert not capsys.readouterr().err
