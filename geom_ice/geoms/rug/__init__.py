"""The drawing behind `geom_feature_rug`.

The data has a row for each distinct value in each group. `position` is the value's place along the
side, `rows` is the number of rows that have it, and `n` is their total weight.
"""
