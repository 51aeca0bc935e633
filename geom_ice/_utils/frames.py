"""Everything inside works on pandas. Other frames come in, and go out to models, by narwhals."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import listing

if TYPE_CHECKING:
    import narwhals as nw

# A pandas, polars, pyarrow, Dask or DuckDB frame. Those libraries share no base class.
UserFrame: TypeAlias = Annotated[Any, "DataFrame"]


@dataclass(frozen=True)
class FrameKind:
    """The library and the column types of a user's frame that was not pandas."""

    library: "nw.Implementation"
    schema: "nw.Schema"

    def restore(self, frame: pd.DataFrame) -> UserFrame:
        """Convert a pandas frame to the user's library, with its original dates and categories."""
        import narwhals as nw

        table = nw.from_native(frame.reset_index(drop=True), eager_only=True).to_arrow()
        restored = nw.from_arrow(table, backend=self.library)  # type: ignore[arg-type]
        casts = [
            nw.col(name).cast(self.schema[name])
            for name, dtype in restored.schema.items()
            if self.schema.get(name, dtype) != dtype and not self.schema[name].is_numeric()
        ]
        return (restored.with_columns(casts) if casts else restored).to_native()


@dataclass(frozen=True, eq=False)
class Scan:
    """A lazy frame, with the columns to read in all rows, and those to read in a sample."""

    lazy: UserFrame
    columns: list[str]
    sample_columns: list[str]

    def read_sample(
        self, full: pd.DataFrame, positions: Array
    ) -> tuple[pd.DataFrame, FrameKind | None]:
        """Read the rows at some rising positions. `full` is what was read of all rows."""
        import narwhals as nw

        source = nw.from_native(self.lazy).select(self.sample_columns)
        index = nw.generate_temporary_column_name(8, self.sample_columns)
        chosen = _numbered(source, index).filter(nw.col(index).is_in(positions.tolist()))
        if source.implementation.is_polars():  # its other engine would hold all rows
            sample, kind = read_frame(chosen.drop(index).collect(engine="streaming").to_native())
        else:
            sample, kind = read_frame(chosen.drop(index).to_native())
        sample = sample.reset_index(drop=True)
        # All rows decide the dtypes, such as whether integers can be missing.
        expected = full.iloc[positions].reset_index(drop=True)
        with suppress(TypeError, ValueError):
            sample = sample.astype(expected.dtypes)
            if sample[self.columns].equals(expected):
                return sample, kind
        raise UnstableOrder


class UnstableOrder(Exception):
    """Two runs of a lazy frame gave different rows."""


def _numbered(source: "nw.LazyFrame[Any]", name: str) -> "nw.LazyFrame[Any]":
    """Number the rows as they come, which narwhals does only by sorting on some column."""
    import narwhals as nw
    from narwhals.stable import v1

    native = source.to_native()
    if source.implementation.is_duckdb():
        return nw.from_native(native.project(f'row_number() over () - 1 as "{name}", *'))
    return nw.from_native(v1.from_native(native).with_row_index(name).to_native())


def lazy_columns(data: UserFrame) -> list[str]:
    """Return the columns of a lazy polars, Dask or DuckDB frame, and none for anything else."""
    if data is None or isinstance(data, pd.DataFrame):
        return []
    import narwhals as nw

    source = nw.from_native(data, pass_through=True)
    libraries = nw.Implementation.POLARS, nw.Implementation.DASK, nw.Implementation.DUCKDB
    if not isinstance(source, nw.LazyFrame) or source.implementation not in libraries:
        return []
    names = source.collect_schema().names()
    return names if all(isinstance(name, str) for name in names) else []


def read_frame(data: UserFrame, role: str = "data") -> tuple[pd.DataFrame, FrameKind | None]:
    """Convert any frame to pandas and validate it. Its kind is None if it was pandas."""
    frame, kind = (data, None) if isinstance(data, pd.DataFrame) else _to_pandas(data, role)
    if frame.empty:
        raise ValueError(f"{role} is empty. Pass a frame with the rows to explain.")
    if isinstance(frame.columns, pd.MultiIndex):
        raise ValueError(
            f"{role} has several levels of column names. Make them one, as with "
            "df.columns = df.columns.map('_'.join)."
        )
    if frame.columns.has_duplicates:
        repeated = listing(frame.columns[frame.columns.duplicated()].unique())
        raise ValueError(f"{role} has more than one column named {repeated}. Rename or drop one.")
    return frame, kind


def collected(data: UserFrame) -> UserFrame:
    """Compute a lazy frame, so that it is computed only once. Return anything else as it is."""
    import narwhals as nw

    if not isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame | Scan):
        return data
    frame, kind = read_frame(data)
    return kind.restore(frame) if kind else frame


def _to_pandas(data: UserFrame, role: str) -> tuple[pd.DataFrame, FrameKind | None]:
    import narwhals as nw

    if isinstance(data, Scan):
        data = nw.from_native(data.lazy).select(data.columns).to_native()
    source = nw.from_native(data, pass_through=True)
    if isinstance(source, nw.LazyFrame):
        source = source.collect("polars" if source.implementation.is_polars() else "pandas")
    if not isinstance(source, nw.DataFrame):
        raise TypeError(
            f"{role} must be a pandas or polars DataFrame, a pyarrow Table or a lazy frame, not "
            f"{type(data).__name__}. Wrap an array as pd.DataFrame(array, columns=names)."
        )
    frame = source.to_pandas()
    if source.implementation.is_pandas_like():
        return frame, None
    for column in source.iter_columns():
        masked = _masked(column)
        if masked is not None:
            frame[column.name] = masked
    return frame, FrameKind(source.implementation, source.schema)


def _masked(column: "nw.Series[Any]") -> pd.api.extensions.ExtensionArray | None:
    """Return a nullable array for a column that numpy dtypes would change, or else None.

    With numpy dtypes, a null turns integers into floats, and NaN cannot be told from null.
    """
    import narwhals as nw

    if column.dtype.is_float() and column.is_nan().any():
        array, fill_value = pd.arrays.FloatingArray, 0
    elif column.dtype.is_integer() and column.null_count():
        array, fill_value = pd.arrays.IntegerArray, 0
    elif column.dtype == nw.Boolean and column.null_count():
        array, fill_value = pd.arrays.BooleanArray, False
    else:
        return None
    return array(column.fill_null(fill_value).to_numpy(), column.is_null().to_numpy(), copy=True)


def view(frame: pd.DataFrame, names: Iterable[Hashable]) -> pd.DataFrame:
    """Select columns without copying, even in pandas 2, and renumber the rows. Read-only."""
    names = list(names)
    if names == frame.columns.tolist():
        viewed = frame.copy(deep=False)
    else:
        viewed = pd.DataFrame({name: frame[name] for name in names}, copy=False)
    viewed.index = pd.RangeIndex(len(frame))
    return viewed


def spread_rows(frame: pd.DataFrame, most: int) -> pd.DataFrame:
    """Copy up to `most` evenly spaced rows, so that a model may write into them."""
    positions = np.linspace(0, len(frame) - 1, min(most, len(frame))).astype(int)
    return frame.iloc[positions].reset_index(drop=True).copy()
