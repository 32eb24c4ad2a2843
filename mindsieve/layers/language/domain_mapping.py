"""The user's own domain labels, by source, host or URL. They apply to stored columns, so a change measures nothing."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter, ValidationError

from mindsieve.config.errors import WrongCall
from mindsieve.config.language import Domains, LanguageSettings
from mindsieve.config.loading import parse_yaml
from mindsieve.documents import Documents
from mindsieve.engine.groups import places
from mindsieve.io.encoding import decode_text
from mindsieve.text.hosts import sites_of

_MOST_HOST_LABELS = 10


def read_mapping(settings: LanguageSettings) -> Domains:
    """The checked and normalised entries of the file and the recipe. The recipe's take precedence."""
    filed = {} if settings.domains_file is None else _read_file(settings.domains_file)
    sources, hosts, urls = (filed.get(by, {}) | settings.domains.get(by, {}) for by in ("source", "host", "url"))
    for pattern in urls:
        try:
            matching(pa.array([""]), pattern)
        except pa.ArrowInvalid as error:
            raise WrongCall(f"language.domains: url {pattern!r}: {error}") from None
    written = pa.array([f"//{host.removeprefix('*').lstrip('.')}" for host in hosts], pa.large_string())
    sites = sites_of(written).to_pylist()
    for host, site in zip(hosts, sites, strict=True):
        if not site or set(host.removeprefix("*")) & set("/*: "):
            raise WrongCall(f"language.domains: {host!r} is not a host name such as example.org; patterns go under url")
    return {"source": sources, "host": dict(zip(sites, hosts.values(), strict=True)), "url": urls}


def _read_file(name: str) -> Domains:
    try:
        written = parse_yaml(decode_text(Path(name).expanduser().read_bytes()).encode(), name)
        return TypeAdapter(Domains).validate_python(written, strict=True)
    except OSError as error:
        raise WrongCall(f"language.domains_file: cannot read {name}: {error.strerror}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{part}: " for part in problem["loc"][:2])
        raise WrongCall(f"{name}: {place}{problem['msg']}; write it as in `host: {{example.org: law}}`") from None


def mapped_domains(mapping: Domains, documents: Documents) -> pa.Array:
    """Null where no entry matches. The most specific wins: the longest URL pattern, then host, then the source."""
    found = [pa.nulls(len(documents), pa.large_string())]
    if documents.has("url"):
        urls = documents.column("url")
        for pattern in sorted(mapping["url"], key=lambda pattern: (-len(pattern), pattern)):
            domain = pa.scalar(mapping["url"][pattern], pa.large_string())
            found[0] = pc.coalesce(found[0], pc.if_else(matching(urls, pattern), domain, None))
        if mapping["host"]:
            found.append(by_host(sites_of(urls), mapping["host"]))
    if mapping["source"]:
        domains = pa.array(mapping["source"].values(), pa.large_string())
        found.append(domains.take(places(documents, "source", list(mapping["source"]))))
    return pc.coalesce(*found)


def by_host(sites: pa.Array, table: Mapping[str, str]) -> pa.Array:
    """The entry of each site, or else of its nearest parent."""
    parents = [sites]
    while len(parents) < _MOST_HOST_LABELS and pc.any(pc.match_substring(parents[-1], ".")).as_py():
        parents.append(pc.replace_substring_regex(parents[-1], r"^[^.]*\.", "", max_replacements=1))
    found = _look_up(pa.concat_arrays(parents), table)
    return pc.coalesce(*(found.slice(level * len(sites), len(sites)) for level in range(len(parents))))


def matching(strings: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(strings, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _look_up(names: pa.Array, table: Mapping[str, str]) -> pa.Array:
    keys, values = (pa.array(list(side), pa.large_string()) for side in (table, table.values()))
    return values.take(pc.index_in(names.cast(pa.large_string()), keys))
