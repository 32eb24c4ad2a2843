"""The one place where bytes of an unknown encoding become text."""

from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5

# Browsers read these labels as their supersets, and pages rely on that. Python's codecs do not.
_SUPERSETS = {"gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "euc_kr": "cp949"}


def decode_text(data: bytes, declared: str | None = None) -> str:
    """Valid UTF-8 is UTF-8 whatever it is labelled. A byte that fits no encoding becomes U+FFFD."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    label = (declared and map_encoding_to_html5(declared, fallback_utf8=False)) or _detected(data, from_meta=True)
    # Lazy, so that the detector runs only if the label turns out to be wrong.
    return bytes_to_str(data, _SUPERSETS.get(label, label), "replace", fallback_encodings=map(_detected, [data]))


def _detected(data: bytes, from_meta: bool = False) -> str:
    return detect_encoding(data, max_len=0, html5_compatible=False, from_html_meta=from_meta) or "utf-8"
