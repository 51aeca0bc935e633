"""Builds the design matrix of a fitted formula, whether patsy or formulaic made it."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats, with_known_levels
from geom_ice._utils.frames import spread_rows
from geom_ice.models.outputs import Output
from geom_ice.models.structures import NoShortcut

NAME = re.compile(
    r"""
      Q\((['"])(?P<quoted>.*?)\1\)
    | `(?P<backticked>.*?)`
    | (['"]).*?\4  # any other string, matched so that its contents are skipped
    | (?<![\w.])(?P<bare>[^\W\d]\w*)\b(?!\s*(?:\(|=[^=]))  # not an attribute, call or keyword
    """,
    re.VERBOSE,
)
MAX_ROWS_TO_CHECK = 200
LOG_BASES = {"log": np.e, "log2": 2, "log10": 10}


def names_in(code: str) -> list[str]:
    """Return the variable names in a formula's term.

    >>> names_in("bs(Q('ticket fare'), df=4) + np.log(age) + C(sex, Treatment('male'))")
    ['ticket fare', 'np', 'age', 'sex']
    """
    matches = NAME.finditer(code)
    names = (match["quoted"] or match["backticked"] or match["bare"] for match in matches)
    return [name for name in names if name]


def display_name(code: str) -> str:
    """Strip the quoting and the `np.` from a target's code.

    >>> display_name("np.log(Q('ticket fare'))")
    'log(ticket fare)'
    """
    return re.sub(r"""Q\((['"])(.*?)\1\)|\b(?:np|numpy)\.|`""", lambda match: match[2] or "", code)


def target_output(code: str, made_from: tuple[Hashable, ...]) -> Output:
    """Describe a formula's target, which is computed from any columns in `made_from`.

    >>> output = target_output("np.log10(price)", ("price",))
    >>> output.target, output.log_base
    ('log10(price)', 10)
    """
    name = display_name(code)
    call = re.fullmatch(r"(\w+)\([^()]*\)", name) if made_from else None
    return Output(
        target=name, made_from=made_from, log_base=LOG_BASES.get(call[1]) if call else None
    )


def is_plain_column(code: str, name: str) -> bool:
    """Whether a term is the untransformed column, however it is quoted or marked as a category.

    >>> is_plain_column("C(Q('my a'), Sum)", "my a"), is_plain_column("np.log(a)", "a")
    (True, False)
    """
    inner = code.removeprefix("C(").split(",")[0].rstrip(")")
    return code == name or inner in (name, f"Q('{name}'", f'Q("{name}"', f"`{name}`")


def formulaic_columns(spec: Any, data: pd.DataFrame) -> list[Hashable]:
    """Return the columns that a fitted formulaic formula reads, even if the data lacks them."""
    codes = [str(factor) for term in spec.terms for factor in term.factors]
    names = [name for code in codes for name in _candidate_names(code, data)]
    required = {str(name) for name in spec.variables_by_source.get("data", ())}
    return [name for name in dict.fromkeys(names) if name in data or name in required]


def _candidate_names(code: str, columns: Iterable[Hashable]) -> list[str]:
    return [code] if code in columns else names_in(code)


def spec_of(holder: Any) -> Any:
    """Return the fitted formula behind a design matrix or statsmodels' data, or None."""
    return getattr(holder, "model_spec", None) or getattr(holder, "design_info", None)


def is_interaction(inputs: set[Hashable], swept: Sequence[Hashable] | None) -> bool:
    """Whether a term with these inputs combines a swept input with one that is not swept."""
    if swept is not None:
        return bool(inputs.intersection(swept) and inputs.difference(swept))
    if len(inputs) > 1:
        raise NoShortcut("the model has an interaction, and follows other steps")
    return False


class Formula:
    """One side of a fitted formula.

    Attributes
    ----------
    inputs
        The columns that it reads.
    levels
        The training levels of each column that it uses, untransformed, as a category.
    has_transforms
        Whether any term computes on its columns, rather than taking them as they are.
    """

    def __init__(self, spec: Any, training: Any) -> None:
        self.spec = spec
        self.is_patsy = hasattr(spec, "factor_infos")
        self.levels: dict[Hashable, list[Hashable]] = {}
        self.inputs_by_factor: dict[str, list[str]] = {}
        self.has_transforms = False
        columns = set(training)
        for code, levels in self._levels_by_factor().items():
            names = [name for name in _candidate_names(code, columns) if name in columns]
            self.inputs_by_factor[code] = names
            if levels is not None and names and is_plain_column(code, names[0]):
                self.levels[names[0]] = list(levels)
            if code != "1" and not any(is_plain_column(code, name) for name in names):
                self.has_transforms = True
        inputs = (name for names in self.inputs_by_factor.values() for name in names)
        self.inputs: list[Hashable] = list(dict.fromkeys(inputs))
        self.numeric = {
            name for name in self.inputs if pd.Series(training[name]).dtype.kind in "iuf"
        }

    def _levels_by_factor(self) -> dict[str, Sequence[Hashable] | None]:
        if self.is_patsy:
            return {factor.code: info.categories for factor, info in self.spec.factor_infos.items()}
        states = self.spec.encoder_state
        return {code: state.get("categories") for code, (_, state) in states.items()}

    def prepare(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the inputs in dtypes that formulas understand, with rows numbered from 0."""
        columns = {name: self._prepare_column(frame[name]) for name in self.inputs}
        return pd.DataFrame(columns, pd.RangeIndex(len(frame)), copy=False)

    def _prepare_column(self, column: pd.Series) -> Any:
        kind = column.dtype.kind
        if column.name in self.levels and kind not in "iuf":
            return with_known_levels(column, self.levels[column.name])
        was_number = kind == "b" and column.name in self.numeric
        is_nullable = kind in "biuf" and not isinstance(column.dtype, np.dtype)
        return floats(column) if was_number or is_nullable else column.array

    def design(self, frame: pd.DataFrame, columns: list[str]) -> Array:
        """Build the named columns of the design, with NaN in the rows that the formula drops."""
        inputs = self.prepare(frame)
        if self.is_patsy:
            design = _patsy_design(self.spec, inputs)
        else:
            design = self.spec.get_model_matrix(inputs, context={"np": np})
        return design[columns].reindex(inputs.index).to_numpy(dtype=float)

    def interactions(self, swept: Sequence[Hashable] | None) -> list[list[str]]:
        """Return the design columns of each term that multiplies a swept input by another."""
        interactions = []
        for term, columns in self.spec.term_slices.items():
            codes = [factor.code if self.is_patsy else factor.expr for factor in term.factors]
            factors = [set[Hashable](self.inputs_by_factor.get(code, ())) for code in codes]
            if not is_interaction(set().union(*factors), swept):
                continue
            if any(is_interaction(inputs, swept) for inputs in factors):
                raise NoShortcut("a term of the formula computes on the feature and another input")
            interactions.append(list(self.spec.column_names)[columns])
        return interactions

    def check_rowwise(self, training: Any, columns: list[str]) -> None:
        """Refuse a term such as I(x > x.median()), which depends on the other rows in a batch."""
        if not self.has_transforms:
            return
        rows = pd.DataFrame({name: training[name] for name in self.inputs}).dropna()
        for name, levels in self.levels.items():  # the fit may have dropped a level's only rows
            rows = rows[rows[name].isin(levels)]
        rows = spread_rows(rows, MAX_ROWS_TO_CHECK)
        # Adding many rows at the maximum shifts the batch's mean and quantiles.
        extremes = rows.assign(**{str(name): rows[name].max() for name in self.numeric})
        batch = pd.concat([rows, extremes, extremes], ignore_index=True)
        alone = self.design(rows, columns)
        in_batch = self.design(batch, columns)[: len(rows)]
        has_changed = ~np.isclose(alone, in_batch, equal_nan=True).all(axis=0)
        if has_changed.any():
            raise ValueError(
                f"The term {columns[has_changed.argmax()]} differs for a row alone and in a batch, "
                "so its curves would be wrong. Write the statistic as a fixed number, or use "
                "center() or standardize()."
            )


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


def interaction_designs(
    formulas: Sequence[Formula], swept: Sequence[Hashable] | None
) -> Callable[[pd.DataFrame], list[Array]] | None:
    """Return the function for `Additive.interactions`, or None if no swept input interacts."""
    terms = [(formula, columns) for formula in formulas for columns in formula.interactions(swept)]
    if not terms:
        return None
    return lambda frame: [formula.design(frame, columns) for formula, columns in terms]
