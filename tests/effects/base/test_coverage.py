"""A few random cases of `tests/benchmarks/simulation.py`, with few samples each."""

import pytest
from benchmarks.simulation import draw_case, simulate


@pytest.mark.sweep(quick=3)
@pytest.mark.parametrize("seed", range(24))
def test_an_interval_is_refused_or_covers(seed):
    case = draw_case(seed)
    if case.is_refused:
        with pytest.raises((TypeError, ValueError), match=r"\b(center|ratio|at|per)\b"):
            simulate(case, 1, seed)
    else:
        covered, is_within = simulate(case, 30, seed)
        assert is_within, f"{case} covers {covered:.0%}"
