"""Finds the rows whose predictions a design with dependent columns leaves undetermined."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import listing
from geom_ice.models.adapters.formulas import names_in

MAX_NULL_EIGENVALUE = 1e-13  # as a share of the largest
TOLERANCE = 1e-4  # the share of a row's length that may lie in the null space


class NullSpace:
    """The combinations of a design's columns that are zero in every training row.

    A row's prediction can be estimated if they are zero in that row too.
    """

    def __init__(self, design: Array, names: Sequence[str]) -> None:
        products = design.T @ design
        lengths = np.sqrt(np.diag(products) / len(design))
        self.names = np.array(names, dtype=object)
        self.scales = np.where(lengths > 0, lengths, 1)
        eigenvalues, axes = np.linalg.eigh(products / np.outer(self.scales, self.scales))
        self.axes = axes[:, eigenvalues <= MAX_NULL_EIGENVALUE * eigenvalues.max(initial=0)]

    def check(self, design: Array, inputs: pd.DataFrame) -> None:
        """Refuse the first row that cannot be estimated, naming the inputs at fault."""
        scaled = design / self.scales
        components = scaled @ self.axes
        limits = TOLERANCE * np.linalg.norm(scaled, axis=1)
        is_outside = np.linalg.norm(components, axis=1) > limits
        if not is_outside.any():
            return
        row = is_outside.argmax()
        by_column = np.abs(self.axes @ components[row])
        columns = self.names[by_column > TOLERANCE * by_column.max()]
        involved: set[Hashable] = {*columns, *names_in(" + ".join(map(str, columns)))}
        names = [name for name in inputs if name in involved] or list(inputs)
        cell = ", ".join(f"{name} = {listing(inputs[name].iloc[[row]].tolist())}" for name in names)
        raise ValueError(
            f"It cannot estimate a prediction at {cell}: no row that it was fitted on has this "
            "combination, so any number would be arbitrary. Fit it without that term, "
            "or move columns that go together with dummies= or linked=."
        )
