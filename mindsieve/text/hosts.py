"""A page's site is the host of its URL, without `www.`. Subdomains are sites of their own."""

import pyarrow as pa
import pyarrow.compute as pc

_HOST = r"(?i)^\s*<?(?:[a-z][a-z0-9+.-]*:)?//(?:[^/?#]*@)?(?:www\d*\.)?(?P<host>\[[^\]/]+\]|[^/?#:>\s]*[^/?#:>\s.])"
_WITHOUT_SCHEME = r"(?i)^\s*((?:[\pL\pN-]+\.)+\pL{2,}(?::\d+)?/|www\.)"  # but not a file's name, such as a.html


def sites_of(urls: pa.Array) -> pa.Array:
    """Null where there is no URL, or it names no host."""
    if urls.null_count == len(urls):
        return urls
    has_scheme = pc.or_(pc.starts_with(urls, "https://"), pc.starts_with(urls, "http://"))
    if not pc.all(has_scheme).as_py():  # this pattern takes milliseconds to compile
        urls = pc.replace_substring_regex(urls, _WITHOUT_SCHEME, r"//\1")
    return pc.utf8_lower(pc.struct_field(pc.extract_regex(urls, _HOST), "host"))
