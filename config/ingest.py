"""The `ingest` section of a recipe."""

from collections.abc import Mapping
from typing import Any

from mindsieve.config.section import Section, measuring, setting

SOURCE = "source"  # among a file's reader settings: the name that its run gave to the source of all its records
_NO_FIELD = "\0"


class IngestSettings(Section):
    """Reads the input files. When it is off, a run works on the crawl drops that are already stored."""

    shard_mb: float | None = setting(
        None,
        "The megabytes of input in a shard, which is the unit of work and sets a worker's memory use. If unset, it is "
        "32, rising to 96 for large crawl drops and for web pages.",
        gt=0,
    )
    text_field: str = measuring("text", "The field or column that holds the text.", min_length=1)
    html_field: str = measuring("html", "The field that holds a web page's HTML.", min_length=1)
    id_field: str = measuring("id", "The field that holds a record's identifier.", min_length=1)
    url_field: str = measuring("url", "The field that holds a record's URL.", min_length=1)
    source_field: str = measuring("source", "The field that names a record's source.", min_length=1)
    domain_field: str = measuring("domain", "The field that names the kind of text, such as news or law.", min_length=1)
    max_record_mb: float = measuring(32.0, "Drops records of more megabytes, after decompression.", gt=0, le=2000)
    max_archive_depth: int = measuring(3, "How deeply archives may be nested.", ge=1, le=20)
    max_expansion: float = measuring(
        200.0, "Stops reading a file that unpacks to this many times its size, plus 1 GB.", ge=1
    )

    @classmethod
    def of_reader(cls, reader: Mapping[str, Any]) -> "IngestSettings":
        """Where a run has named the source, a record's own is carried like any other field."""
        settings = {name: value for name, value in reader.items() if name != SOURCE}
        return cls.model_validate(settings | ({"source_field": _NO_FIELD} if SOURCE in reader else {}))

    @classmethod
    def unusual(cls, reader: Mapping[str, Any]) -> dict[str, Any]:
        """The reader settings among these that differ from the defaults, as the ledger has them for a file."""
        usual = cls().measuring_settings() | {SOURCE: None}
        return {name: reader[name] for name in usual if reader.get(name, usual[name]) != usual[name]}

    @property
    def max_record_bytes(self) -> int:
        return int(self.max_record_mb * 1e6)
