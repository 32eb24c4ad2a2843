"""Turns printed lines back into paragraphs, for PDF files and for text that another tool took from one.

`running_headers.py` removes headers and footers, and `paragraphs.py` then joins the lines. `converted_text.py` applies
both to plain text, and `ocr.py` corrects OCR errors.
"""
