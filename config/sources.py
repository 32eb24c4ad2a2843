"""How a setting names sources: by their own names, or by shell patterns such as `week*`."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

_WILDCARD = re.compile(r"[*?[]")


def is_pattern(name: str) -> bool:
    return bool(_WILDCARD.search(name))


def best_matches(sources: Iterable[str], names: Sequence[str]) -> list[int | None]:
    """For each source, the place in `names` of its own name, or else of the longest pattern that matches it."""
    places = {name: place for place, name in reversed(list(enumerate(names)))}
    patterns = sorted(filter(is_pattern, places), key=lambda pattern: (-len(pattern), pattern))

    def best(source: str) -> int | None:
        if source in places:
            return places[source]
        return next((places[pattern] for pattern in patterns if fnmatchcase(source, pattern)), None)

    return list(map(best, sources))


def pattern_mark(names: Iterable[str]) -> list[str]:
    """A part of cache keys. Earlier releases took a pattern for a plain name, so their results for one are stale."""
    return ["patterns"] * any(map(is_pattern, names))
