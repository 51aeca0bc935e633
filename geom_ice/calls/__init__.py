"""A call of a function or a layer, checked against its data: rows, models and features."""
