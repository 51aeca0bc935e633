"""The code of the README and the vignettes runs, draws, and says nothing stray."""

import ast
import re
import runpy
from copy import deepcopy
from pathlib import Path

import pytest
from plotnine import ggplot, options
from plotnine.composition import Compose

import geom_ice

ROOT = Path(__file__).parents[1]
VIGNETTES = ROOT / "vignettes"
CELL = re.compile(r"^```\{python\}\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in sorted(VIGNETTES.glob("[a-z]*.qmd")) if CELL.search(page.read_text("utf-8"))
]

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "error::RuntimeWarning", "error::FutureWarning"
)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(VIGNETTES)
    monkeypatch.setattr(options, "current_theme", None)


@pytest.mark.sweep(quick=1)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_vignette(page, capsys):
    text = re.sub(
        r"\{\{< include (\S+) >\}\}",
        lambda match: (VIGNETTES / match[1]).read_text("utf-8"),
        page.read_text("utf-8"),
    )
    names = {}
    for cell in CELL.findall(text):
        *body, last = ast.parse(cell).body
        exec(ast.unparse(body), names)
        shown = (eval if isinstance(last, ast.Expr) else exec)(ast.unparse(last), names)
        if isinstance(shown, ggplot | Compose):
            deepcopy(shown).draw().draw_without_rendering()
        printed = capsys.readouterr()
        assert (printed.out, printed.err) == ("", "")


def test_readme():
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1], {}
    )
    assert Path("titanic.png").stat().st_size > 20_000


@pytest.mark.slow
def test_titanic_figures():
    runpy.run_path(str(VIGNETTES / "titanic_figures.py"))
    assert len(list(Path("titanic-figures").glob("*.png"))) == 7


@pytest.mark.slow
def test_readme_figures():
    runpy.run_path(str(VIGNETTES / "readme_figures.py"))
    assert Path("range.png").stat().st_size > 100_000


def test_the_reference_has_every_name_and_the_gallery_every_layer():
    reference = (VIGNETTES / "_quarto.yml").read_text("utf-8").partition("quartodoc:")[2]
    assert set(geom_ice.__all__) <= set(re.findall(r"\w+", reference))
    shown = re.findall(r"reference/(\w+)\.qmd", (VIGNETTES / "index.qmd").read_text("utf-8"))
    assert {name for name in geom_ice.__all__ if name[:5] in ("stat_", "geom_")} <= set(shown)
