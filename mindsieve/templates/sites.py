"""A page's site is the host of its URL, without `www.`. Subdomains are sites of their own."""

import pyarrow as pa
import pyarrow.compute as pc

_HOST = r"(?i)^\s*<?(?:[a-z][a-z0-9+.-]*:)?//(?:[^/?#]*@)?(?:www\d*\.)?(?P<host>\[[^\]/]+\]|[^/?#:>\s]*[^/?#:>\s.])"


def sites_of(urls: pa.Array) -> pa.Array:
    """Null where there is no URL, or it names no host."""
    return pc.utf8_lower(pc.struct_field(pc.extract_regex(urls, _HOST), "host"))
