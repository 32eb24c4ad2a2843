"""Sources, domains and languages as the report and alarms name them, and as `docs` takes them back."""

import pyarrow as pa

_MOST_CHARACTERS = 80


def printed(labels: pa.ChunkedArray) -> pa.LargeStringArray:
    """Short, and safe to print and to paste into a shell. Empty where there is none. They must be masked already."""
    distinct = labels.combine_chunks().dictionary_encode("encode")
    short = [(label or "")[:_MOST_CHARACTERS] for label in distinct.dictionary.to_pylist()]
    plain = [each if each.isprintable() else "".join(c if c.isprintable() else "?" for c in each) for each in short]
    return pa.array(plain, pa.large_string()).take(distinct.indices)
