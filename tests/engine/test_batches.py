"""The general path: what the model is sent, and in what sizes."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from oracles import Recorder, close, simulated, uniform, values

from geom_ice import ice, pdp
from geom_ice.engine import batches

DATA, _ = simulated(300)


def product(d):
    return d.a * d.b


def test_no_cell_is_predicted_twice():
    model, data = Recorder(product), pd.concat([DATA, DATA.assign(a=0.0)])
    result = ice(model, data, "a", grid=[1, 2, 2, 3])
    assert len(model.cells()) == result.diagnostics.predictions == 900
    close(values(result), np.outer(data.b, [1, 2, 3]).ravel())


def test_large_batches_keep_dtypes():
    data = simulated(2000)[0].assign(text=pd.Series(["u"] * 2000, dtype=object), count=pd.NA)
    data, model = data.astype({"count": "Int64"}), Recorder(product)
    close(values(ice(model, data, "a", grid=range(50))), np.outer(data.b, range(50)).ravel())
    assert max(map(len, model.frames)) > 20_000
    assert all(frame.dtypes.equals(data.dtypes) for frame in model.frames)


def test_batches_are_bounded(monkeypatch):
    monkeypatch.setattr(batches, "MAX_VALUES", 5_000)
    model = Recorder(product)
    pdp(model, DATA, "a")
    assert max(frame.size for frame in model.frames) <= 5_000
    assert len(model.cells()) == 300 * 50


@pytest.mark.slow
@pytest.mark.parametrize("summary", ["mean", "sd"])
def test_a_pdp_never_holds_all_curves(summary):
    data = uniform(["a", "b"], 50_000)
    tracemalloc.start()
    pdp(product, data, "a", n_grid=1000, summary=summary)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000 * 1000 * 8 / 2


def test_an_interrupt_is_not_swallowed():
    def interrupted(d):
        if len(d) > 2:
            raise KeyboardInterrupt
        return d.a

    with pytest.raises(KeyboardInterrupt):
        pdp(interrupted, DATA, "a")
