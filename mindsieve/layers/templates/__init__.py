"""Removes the lines that a site repeats across its pages."""
