"""The generated docstrings and signatures."""

import inspect
import pydoc
from importlib.metadata import version

import pytest
from drawing import DATA, Drawn, model
from plotnine import ggplot

import geom_ice as gi
from geom_ice.settings.docs import sections_of


@pytest.mark.parametrize("name", [name for name in gi.__all__ if name.islower()])
def test_help_describes_every_parameter(name):
    public = getattr(gi, name)
    described = {
        word.strip(",")
        for line in inspect.getdoc(public).splitlines()
        if line[:1].strip()
        for word in line.split()
    }
    parameters = inspect.signature(public).parameters.values()
    assert {p.name for p in parameters if p.kind != p.VAR_KEYWORD} <= described
    assert ".show()" in public.__doc__ and "{titanic}" not in public.__doc__


@pytest.mark.parametrize("name", [name for name in gi.__all__ if name[:5] in ("stat_", "geom_")])
def test_help_of_a_layer_has_types_aesthetics_and_variables(name):
    layer = getattr(gi, name)
    sections = sections_of(layer)
    assert {"Parameters", "Grid settings", "Looks", "Aesthetics", "Computed variables"} < set(
        sections
    )
    assert set(getattr(layer, "DEFAULT_AES", ())) <= set(sections["Aesthetics"].splitlines())
    *parameters, _ = inspect.signature(layer).parameters.values()
    for parameter in parameters:
        assert (
            f"\n{parameter.name} : {parameter.annotation}, default {parameter.default!r}\n"
            in layer.__doc__
        )
        assert "Any" not in parameter.annotation
    layer(
        **{parameter.name: parameter.default for parameter in parameters}
    )  # each is taken, with that default


def test_help_lists_only_what_applies():
    def listed(layer):
        return inspect.signature(layer).parameters

    assert "n_bins" in listed(gi.stat_ale) and "n_grid" not in listed(gi.stat_ale)
    assert not {"model", "center"} & set(listed(gi.stat_observed))
    assert not {"max_curves", "fade"} & set(listed(gi.geom_ice_ribbon))
    assert listed(gi.geom_ice_centered)["center"].default is True
    with pytest.raises(ValueError, match="cannot fade"):
        Drawn(ggplot(DATA) + gi.geom_ice_ribbon(model=model, feature="a", fade=True))


@pytest.mark.parametrize("name", [name for name in gi.__all__ if name[:5] in ("stat_", "geom_")])
def test_help_of_a_layer_opens_with_its_usual_settings_and_an_example(name):
    lines = pydoc.render_doc(getattr(gi, name), renderer=pydoc.plaintext).splitlines()
    screen = "\n".join(lines[:24])
    assert max(map(len, lines[:24])) < 160
    assert "- `feature" in screen and ">>> " in screen


def test_the_version_is_that_of_the_installed_package():
    assert gi.__version__ == version("geom_ice")


@pytest.mark.parametrize("name", ["find_regions", "cluster_curves", "unusual_curves", "autoplot"])
def test_a_function_of_results_names_the_call_that_works(name):
    with pytest.raises(TypeError, match=rf"{name}\((ice|pdp)\(model, data, feature\)\)"):
        getattr(gi, name)(model, DATA, "a")
