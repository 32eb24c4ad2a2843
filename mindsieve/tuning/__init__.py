"""Tries thresholds, recipes and versions without a full run.

`what_if` is `mindsieve tune`, `comparison` is `diff`, `review` is `review`, and `input_sample` and `projection` are
`run --sample`. The first three work on the arrays of `outcomes`.
"""
