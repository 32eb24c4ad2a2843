"""Turns lines that were printed on pages back into paragraphs. It serves PDF files and converted text alike."""
