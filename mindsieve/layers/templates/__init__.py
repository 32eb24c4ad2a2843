"""Removes the lines that a site repeats across its pages, and the header and footer that a source repeats."""
