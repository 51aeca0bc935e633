"""Tells quartodoc how to show our groups of settings, and runs the examples.

They run here, in one process, because Quarto would start a kernel for each page.
"""

import doctest
import inspect
import logging
import warnings
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import griffe
import matplotlib
import matplotlib.pyplot as plt
from plotnine import options
from plum import dispatch
from quartodoc import MdRenderer, layout

import geom_ice
from geom_ice.settings.docs import SETTING_SECTIONS

LISTS = {*SETTING_SECTIONS, "Aesthetics", "Computed variables"}
ORDER = {"text": 0, "examples": 1}
FOLDER = Path("reference")
PIXELS_PER_INCH = 96

matplotlib.use("agg")
# griffe reads the source, and would warn of every parameter that is added at run time.
logging.getLogger("griffe").setLevel(logging.ERROR)


class Renderer(MdRenderer):
    style = "geom_ice"

    @dispatch
    def render_header(self, el: layout.Doc):
        """Quarto would make a title of a first heading, and drop its anchor."""
        self.name = el.name
        if self.crnt_header_level > 1:
            return super().render_header(el)
        return f"---\ntitle: {el.name}\nfrom: markdown-smart\n---\n\n[]{{#{el.obj.path}}}"

    @dispatch
    def signature(self, el: layout.Doc):
        """The leading parameters, as Python has them. Settings have their own sections."""
        public = getattr(geom_ice, el.name, None)
        if public is None:  # a method
            return super().signature(el)
        sections = (own for own in el.obj.docstring.parsed if own.kind.value == "parameters")
        listed = {
            name for own in sections for entry in own.value for name in entry.name.split(", ")
        }
        if not listed:
            return ""
        every = inspect.signature(public).parameters.values()
        leading = [p.replace(annotation=p.empty) for p in every if p.name in listed]
        rest = [inspect.Parameter("settings", inspect.Parameter.VAR_KEYWORD)]
        shown = inspect.Signature(leading + rest * (len(leading) < len(every)))
        return f"```python\n{el.name}{shown}\n```"

    @dispatch
    def render(self, el: griffe.Docstring):
        """The example comes first, so that a page opens with its picture."""
        parts = []
        for section in sorted(el.parsed, key=lambda own: ORDER.get(own.kind.value, 2)):
            if section.kind.value != "text":
                parts.append(self.render_header(section))
            if section.title in LISTS:
                listed = griffe.Docstring(f"Parameters\n---\n{section.value.contents}")
                section = listed.parse("numpy", warnings=False)[0]
            parts.append(self.render(section))
        return "\n\n".join(parts)

    @dispatch
    def render(self, el: griffe.DocstringSectionExamples):
        options.figure_size = (5.6, 3.4)  # which ready-made figures replace by their own
        parts, variables = [], {}
        for kind, text in el.value:
            parts += _run(text, variables) if kind.value == "examples" else [text]
        return "\n\n".join([*parts, *_save_figures(self.name)])

    def _render_table(self, rows, headers, style):
        """A list, which unlike a table fits on a phone."""
        terms = (
            f"**{row.name}** [{row.annotation or ''}]{{.type}}"
            + (f" = `{row.default}`" if row.default is not None else "")
            + f"\n:   {' '.join(row.description.split())}"
            for row in rows
        )
        return "\n\n".join(terms)


def _run(text, variables):
    """Return blocks of code, each ending at a statement that prints, and what it printed."""
    blocks, code = [], ""
    for example in doctest.DocTestParser().get_examples(text):
        is_after_imports = "import " in "".join(code.splitlines()[-1:])
        code += "\n" * (is_after_imports and "import " not in example.source) + example.source
        with redirect_stdout(StringIO()) as printed, warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
            exec(compile(example.source, "<example>", "single"), variables)
        if printed.getvalue():
            blocks += [f"```python\n{code}```", f"```\n{printed.getvalue()}```"]
            code = ""
    return [*blocks, f"```python\n{code}```"] if code else blocks


def _save_figures(name):
    """Save the figures that an example has shown, and yield a link to each."""
    FOLDER.mkdir(exist_ok=True)
    for number in plt.get_fignums():
        figure, file = plt.figure(number), f"{name}-{number}.png"
        figure.savefig(FOLDER / file, dpi=2 * PIXELS_PER_INCH)
        yield f"![]({file}){{width={PIXELS_PER_INCH * figure.get_figwidth():.0f} .img-fluid}}"
    plt.close("all")
