"""What the tests and the docstring examples share. The tests' fixtures are in tests/conftest.py."""

import gc
import sys
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from random import Random

import pytest


@pytest.hookimpl(tryfirst=True)  # before `-m` reads the marks
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Mark as slow all but a seeded few cases of each sweep, and the examples that draw."""
    sweeps = defaultdict(list)
    for item in items:
        if marker := item.get_closest_marker("sweep"):
            sweeps[item.nodeid.partition("[")[0], marker.kwargs["quick"]].append(item)
        elif isinstance(item, pytest.DoctestItem) and ".show()" in str(item.dtest.docstring):
            item.add_marker("slow")
    for (name, n_quick), cases in sweeps.items():
        Random(name).shuffle(cases)
        for item in cases[n_quick:]:
            item.add_marker("slow")


def pytest_collection_finish() -> None:
    """Collect garbage less often, and leave out the imported libraries. It saves about a tenth."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def example_forest() -> object:
    # Imported late, since tests/conftest.py must limit the threads before numpy loads.
    from geom_ice.data import titanic_forest

    return titanic_forest()


@pytest.fixture(autouse=True)
def close_figures() -> Iterator[None]:
    """Close the figures that `show()` leaves open."""
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


@pytest.fixture(autouse=True)
def fit_the_example_forest_once(
    request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> None:
    """Give each docstring example a copy of one fit, which is the same every time."""
    if isinstance(request.node, pytest.DoctestItem):
        forest = request.getfixturevalue("example_forest")
        monkeypatch.setattr("geom_ice.data.titanic_forest", lambda: deepcopy(forest))
