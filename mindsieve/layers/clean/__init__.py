"""The `clean` layer: repairs encodings, removes markup and URLs, tidies white space and masks personal data.

Start with `clean_text` in `steps`, which calls the other modules in order.
"""
