"""The design matrix of a formula, whether patsy or formulaic made it."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats, with_known_levels
from geom_ice._utils.frames import spread_rows
from geom_ice.models.model import NoShortcut

# A quoted or backticked name, or an identifier that is not an attribute, call or keyword argument.
NAME = re.compile(
    r"""Q\((['"])(.*?)\1\)|`(.*?)`|(['"]).*?\4|(?<![\w.])([^\W\d]\w*)\b(?!\s*(?:\(|=[^=]))"""
)


def mentioned(code: str) -> list[str]:
    """The names that a formula's term may read.

    >>> mentioned("bs(Q('ticket fare'), df=4) + np.log(age) + C(sex, Treatment('male'))")
    ['ticket fare', 'np', 'age', 'sex']
    """
    return [name for match in NAME.finditer(code) if (name := match[2] or match[3] or match[5])]


def columns_read(spec: Any, data: pd.DataFrame) -> list[Hashable]:
    """The columns that a fitted formulaic formula reads, whether or not the data has them."""
    terms = [str(factor) for term in spec.terms for factor in term.factors]
    read = [name for term in terms for name in ([term] if term in data else mentioned(term))]
    needed = {str(name) for name in spec.variables_by_source.get("data", ())}
    return [name for name in dict.fromkeys(read) if name in data or name in needed]


def spec_of(holder: Any) -> Any:
    """The fitted formula that a design matrix, or statsmodels' record of one, came from."""
    return getattr(holder, "model_spec", None) or getattr(holder, "design_info", None)


class Formula:
    """The right-hand side of a fitted formula."""

    def __init__(self, spec: Any, training: Any) -> None:
        self.spec, known = spec, set(training)
        if hasattr(spec, "factor_infos"):
            terms = {factor.code: info.categories for factor, info in spec.factor_infos.items()}
        else:
            states = spec.encoder_state.items()
            terms = {code: state.get("categories") for code, (_, state) in states}
        self.inputs: list[Hashable] = []
        self.levels: dict[Hashable, list[Hashable]] = {}
        self.reads: dict[str, set[Hashable]] = {}  # by factor
        for code, levels in terms.items():
            names = [code] if code in known else [n for n in mentioned(code) if n in known]
            self.reads[code] = set(names)
            self.inputs += [name for name in names if name not in self.inputs]
            if levels is not None and names and is_bare(code, names[0]):
                self.levels[names[0]] = list(levels)
        self.computes_nothing = all(
            code == "1" or any(is_bare(code, str(name)) for name in self.reads[code])
            for code in terms
        )
        self.numeric = {n for n in self.inputs if pd.Series(training[n]).dtype.kind in "iuf"}

    def plain(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The inputs in dtypes that formulas understand, with rows numbered from 0."""
        return pd.DataFrame({name: self._plain(frame[name]) for name in self.inputs}, copy=False)

    def design(self, frame: pd.DataFrame, columns: list[str]) -> Array:
        """The named design columns, with NaN in rows that the formula drops."""
        plain = self.plain(frame)
        if hasattr(self.spec, "factor_infos"):
            design = _patsy_design(self.spec, plain)
        else:
            design = self.spec.get_model_matrix(plain, context={"np": np})
        return design[columns].reindex(plain.index).to_numpy(dtype=float)

    def crossed_terms(self, swept: Sequence[Hashable] | None) -> list[list[str]]:
        """The design columns of each term that multiplies a swept input by another."""
        crossed, moved = [], set(swept or ())
        for term, columns in self.spec.term_slices.items():
            codes = [getattr(own, "code", None) or own.expr for own in term.factors]
            reads = [self.reads.get(code, set()) for code in codes]
            every = set().union(*reads)
            if swept is None and len(every) > 1:
                raise NoShortcut("the formula has an interaction, and follows other steps")
            if any(own & moved and own - moved for own in reads):
                raise NoShortcut("a term of the formula computes on the feature and another input")
            if every & moved and every - moved:
                crossed.append(list(self.spec.column_names)[columns])
        return crossed

    def check_rowwise(self, training: Any, columns: list[str]) -> None:
        """Refuse a term such as I(x > x.median()), which changes with the other rows sent."""
        if self.computes_nothing:
            return
        rows = pd.DataFrame({name: training[name] for name in self.inputs}).dropna()
        for name, levels in self.levels.items():  # the fit may have dropped a level's only rows
            rows = rows[rows[name].isin(levels)]
        rows = spread_rows(rows, 200)
        crowd = rows.assign(**{str(name): rows[name].max() for name in self.numeric})
        alone, crowded = (
            self.design(pd.concat(parts, ignore_index=True), columns)[: len(rows)]
            for parts in ([rows], [rows, crowd, crowd])
        )
        if (changed := ~np.isclose(alone, crowded, equal_nan=True).all(axis=0)).any():
            raise ValueError(
                f"The term {columns[changed.argmax()]} differs for a row alone and in a batch, so "
                "its curves would be wrong. Write the statistic as a fixed number, or use center() "
                "or standardize()."
            )

    def _plain(self, column: pd.Series) -> Any:
        if column.name in self.levels and column.dtype.kind not in "iuf":
            return with_known_levels(column, self.levels[column.name])
        if column.dtype.kind == "b" and column.name in self.numeric:
            return floats(column)
        if isinstance(column.dtype, np.dtype) or column.dtype.kind not in "biuf":
            return column.array
        return floats(column)


def _patsy_design(spec: Any, frame: pd.DataFrame) -> pd.DataFrame:
    from patsy import PatsyError, build_design_matrices

    try:
        return build_design_matrices([spec], frame, return_type="dataframe")[0]
    except PatsyError as error:
        if "outermost knots" not in str(error):
            raise
        raise ValueError(
            f"{error}\nbs() covers only the range that it was fitted on. Give it lower_bound= and "
            "upper_bound=, or use cr()."
        ) from error


def crossed_designs(
    formulas: Sequence[Formula], swept: Sequence[Hashable] | None
) -> Callable[[pd.DataFrame], list[Array]] | None:
    """What `Additive` takes as `crossed`."""
    terms = [(own, columns) for own in formulas for columns in own.crossed_terms(swept)]
    return (lambda frame: [own.design(frame, columns) for own, columns in terms]) if terms else None


def is_bare(code: str, name: str) -> bool:
    """Whether a term is the column as it stands, however it is quoted or marked as a category.

    >>> is_bare("C(Q('my a'), Sum)", "my a"), is_bare("np.log(a)", "a")
    (True, False)
    """
    inner = code.removeprefix("C(").split(",")[0].rstrip(")")
    return code == name or inner in (name, f"Q('{name}'", f'Q("{name}"', f"`{name}`")
