"""Every check of the project. `nox` runs them all, `nox -s lint` one, and `nox -l` lists them.

The sessions `newest`, `lowest`, `installs` and `site` need micromamba. Each slow test runs once.
Other environments run only the quick tests, and only of what can differ there.
"""

import os
import re
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.stop_on_first_error = True

ROOT = Path(__file__).parent.resolve()
README = (ROOT / "README.md").read_text("utf-8")
PROJECT = (ROOT / "pyproject.toml").read_text("utf-8")

PYTEST = ["pytest", "pytest-xdist"]
FRAME_LIBRARIES = ["polars", "pyarrow", "duckdb", "dask[dataframe]"]
PYTEST_OPTIONS = ["-q", "-n", "auto", "--disable-warnings"]

DRAWING_TESTS = [
    "tests/effects",
    "tests/figures",
    "tests/geoms",
    "tests/grammar",
    "tests/settings",
    "tests/stats",
    "tests/test_extending.py",
]
MODEL_TESTS = ["tests/engine", "tests/models", "tests/test_differential.py"]
DATA_TESTS = ["tests/_utils", "tests/analysis", "tests/calls", "tests/features"]
WITHOUT_SURVIVAL = ["--ignore-glob=*lifelines*", "--ignore-glob=*sksurv*"]


@nox.session
def lint(session: nox.Session) -> None:
    """Check the style, the types and the import rules."""
    session.install("-e", ".[test,lint]")  # mypy reads the types of the model libraries
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy", "geom_ice")
    session.run("lint-imports")


@nox.session(venv_backend="none")
def tests(session: nox.Session) -> None:
    """Run the README's test command, as it is written there."""
    (command,) = [line for line in README.splitlines() if "bin/pytest" in line]
    session.run("bash", "-c", command)


@nox.session(venv_backend="none", requires=["tests"])
def slow_tests(session: nox.Session) -> None:
    """Run the tests that the README's command leaves out, in the environment that it made."""
    session.run(".venv/bin/pytest", *PYTEST_OPTIONS, "-m", "slow")


@nox.session(venv_backend="none")
def newest(session: nox.Session) -> None:
    """Test models and data on the newest Python, pandas and scikit-learn."""
    with scratch_folder() as scratch:
        python = conda_environment(session, scratch / "python", "python=3.14") / "bin/python"
        extras = tomllib.loads(PROJECT)["project"]["optional-dependencies"]["test"]
        extras.remove("scikit-survival")  # which holds scikit-learn back
        packages = [f"--editable={ROOT}", *extras, "scikit-learn>=1.10"]
        venv = run_readme_example(session, scratch / "venv", python, *packages)
        tests = [*WITHOUT_SURVIVAL, *MODEL_TESTS, *DATA_TESTS]
        session.run(venv / "bin/pytest", *PYTEST_OPTIONS, *tests)


@nox.session
def browser(session: nox.Session) -> None:
    """Point at interactive figures in Chromium, which is installed from Debian if need be."""
    if shutil.which("chromium") is None:
        apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
        session.run(*apt, "update", "--quiet", external=True)
        session.run(*apt, "install", "--quiet", "--yes", "chromium", external=True)
    session.install("-e", ".[hover]", *PYTEST, "playwright", "polars")
    session.run("pytest", "-q", "-m", "browser", "tests/grammar/render/test_hover.py")


@nox.session
def plotnine_prerelease(session: nox.Session) -> None:
    """Test the drawing on the newest plotnine 0.16 prerelease."""
    session.install("-e", ".", *PYTEST, *FRAME_LIBRARIES, "ninejs", "plotnine>=0.16.0a0,<0.17")
    session.run("pytest", *PYTEST_OPTIONS, *DRAWING_TESTS)


@nox.session
def old_pandas(session: nox.Session) -> None:
    """Test the drawing and the handling of data on pandas 2.2."""
    boosters = ["catboost", "lightgbm", "xgboost-cpu"]
    session.install("-e", ".", *PYTEST, *FRAME_LIBRARIES, *boosters, "pandas==2.2.*")
    session.run("pytest", *PYTEST_OPTIONS, *DRAWING_TESTS, *DATA_TESTS)


@nox.session
def libraries(session: nox.Session) -> None:
    """Test the models of the libraries that hold pandas back."""
    session.install("-e", ".[libraries]", *PYTEST, "polars", "pyarrow", "scikit-survival")
    needs_library = re.compile(r"importorskip.*\b(glum|interpret|lifelines|pygam)\b")
    paths = [
        path
        for path in sorted((ROOT / "tests/models").rglob("test_*.py"))
        if needs_library.search(path.read_text("utf-8"))
    ]
    if not paths:
        session.error("No test under tests/models calls importorskip for these libraries.")
    session.run("pytest", *PYTEST_OPTIONS, "-m", "", *paths)


@nox.session(venv_backend="none")
def lowest(session: nox.Session) -> None:
    """Run the README's example and test the models on the lowest supported versions."""
    with scratch_folder() as scratch:
        wheel, _ = build(session, scratch)
        pins = scratch / "lowest.txt"
        resolution = ["--resolution=lowest-direct", "--python-version=3.11"]
        uv(session, "pip", "compile", *resolution, "pyproject.toml", "-o", pins)
        python = conda_environment(session, scratch / "python", "python=3.11") / "bin/python"
        venv = run_readme_example(session, scratch / "venv", python, wheel, "--constraint", pins)

        boosters = ["catboost", "xgboost-cpu==2.1.*", "lightgbm==4.4.*"]
        packages = [*PYTEST, "polars<2", "pyarrow", *boosters]
        uv(session, "pip", "install", "--python", venv, "--constraint", pins, *packages)
        session.run(venv / "bin/pytest", *PYTEST_OPTIONS, *WITHOUT_SURVIVAL, "tests/models")


@nox.session(venv_backend="none")
def installs(session: nox.Session) -> None:
    """Run the README's example after installing from the wheel, the sdist and git."""
    with scratch_folder() as scratch:
        wheel, sdist = build(session, scratch)
        prefix = conda_environment(session, scratch / "python", "python=3.13")
        run_readme_example(session, scratch / "wheel", prefix / "bin/python", wheel)
        run_readme_example(session, scratch / "sdist", sys.executable, sdist)
        run_readme_example(session, scratch / "git", sys.executable, f"git+{ROOT.as_uri()}")


@nox.session
def site(session: nox.Session) -> None:
    """Build the site and the PDF, and check their links and outputs."""
    # The guides use the model libraries, and each would otherwise compile those that it imports.
    session.install("--compile-bytecode", "-e", ".[test,docs]")
    with session.chdir("vignettes"):
        session.run("quartodoc", "build")

    output = ROOT / "vignettes/_site"
    with scratch_folder() as scratch:
        prefix = conda_environment(session, scratch / "tools", "quarto", "lychee")
        render = ["micromamba", "run", "--prefix", prefix, "quarto", "render", "vignettes"]
        session.run(*render, env={"QUARTO_PYTHON": f"{session.bin}/python"}, external=True)
        require_file(session, output / "report.pdf")
        require_file(session, output / "paper.pdf")
        options = ["--offline", "--include-fragments", "--no-progress", "--root-dir", output]
        session.run(prefix / "bin/lychee", *options, "vignettes/_site/**/*.html", external=True)

    stray = re.compile(r'cell-output-std(err|out)|href="[^":\n]*\.qmd')
    pages = [str(page) for page in output.rglob("*.html") if stray.search(page.read_text("utf-8"))]
    if pages:
        session.error(f"A stray print, bar or warning, or a link to a missing page, is in {pages}.")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Make a temporary folder outside the checkout."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def uv(session: nox.Session, *args: str | Path) -> None:
    """Run the uv that is installed beside nox."""
    session.run(sys.executable, "-m", "uv", "--quiet", *args, external=True)


def build(session: nox.Session, folder: Path) -> tuple[Path, Path]:
    """Build the package, and return its wheel and its sdist."""
    uv(session, "build", "--out-dir", folder)
    return next(folder.glob("*.whl")), next(folder.glob("*.tar.gz"))


def conda_environment(session: nox.Session, prefix: Path, *packages: str) -> Path:
    """Install programs from conda-forge, and return their prefix."""
    options = ["--quiet", "--yes", "--prefix", prefix, "-c", "conda-forge"]
    session.run("micromamba", "create", *options, *packages, external=True)
    return prefix


def run_readme_example(
    session: nox.Session, venv: Path, python: str | Path, *requirements: str | Path
) -> Path:
    """Make a virtual environment, run the README's example in its folder, and return it."""
    uv(session, "venv", "--python", python, venv)
    uv(session, "pip", "install", "--python", venv, *requirements)
    blocks = re.findall(r"^```python\n(.*?)^```$", README, re.MULTILINE | re.DOTALL)
    (venv / "example.py").write_text("".join(blocks), "utf-8")
    with session.chdir(venv):
        session.run(venv / "bin/python", "example.py")
    require_file(session, venv / "titanic.png")
    return venv


def require_file(session: nox.Session, path: Path) -> None:
    """Fail the session if a file is missing or empty."""
    if not path.is_file() or path.stat().st_size == 0:
        session.error(f"{path} was not written.")
