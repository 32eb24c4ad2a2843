"""Finds personal data and secrets, and replaces them with marks such as <EMAIL>.

Start with `masking`, which calls one finder for each kind of data. `outputs` applies it to ids, labels and fields.
"""
