"""The drawing behind `geom_feature_rug`.

The data has a row for each distinct value in each group. `position` is the value's place along the
side, `n` is the number of rows that have it, and `weight` is their total weight.
"""
