"""Settings of the `ingest` layer."""

from mindsieve.config.section import Section, measuring, setting


class IngestSettings(Section):
    shard_mb: float | None = setting(
        None,
        "Megabytes of input in a shard, which is the unit of work and of retries, and sets a worker's memory. "
        "Null takes 32, rising to 96 in crawl drops of 1 to 3 GB, and 96 for web pages.",
        gt=0,
    )
    text_field: str = measuring("text", "The field or column that holds the text.", min_length=1)
    html_field: str = measuring("html", "The field that holds a web page, in a record without text.", min_length=1)
    id_field: str = measuring("id", "The field that holds a record's own identifier.", min_length=1)
    url_field: str = measuring("url", "The field that holds the address that a record came from.", min_length=1)
    source_field: str = measuring("source", "The field that names a record's source.", min_length=1)
    domain_field: str = measuring("domain", "The field that names the kind of text: news, law, code.", min_length=1)
    max_record_mb: float = measuring(
        32.0, "A record of more megabytes than this, after decompression, is dropped as too_large.", gt=0, le=2000
    )
    max_archive_depth: int = measuring(3, "How many archives may lie one inside the other.", ge=1, le=20)
    max_expansion: float = measuring(
        200.0, "A file is read until it has unpacked to this many times its size, plus 1 GB.", ge=1
    )

    @property
    def max_record_bytes(self) -> int:
        return int(self.max_record_mb * 1e6)
