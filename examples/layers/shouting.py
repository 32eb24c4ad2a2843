"""A filter that drops documents with too many exclamation marks."""

import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.layer import Columns, Documents, Filter, Hit, Section, setting


class ShoutingSettings(Section):
    max_exclamations: int = setting(20, "The most exclamation marks in a document.", ge=0)


class Shouting(Filter[ShoutingSettings]):
    schema = pa.schema({"exclamations": pa.int64()})

    def measure(self, documents: Documents) -> Columns:
        return {"exclamations": pc.count_substring_regex(documents.text, "[!！]")}

    def decide(self, documents: Documents) -> list[Hit]:
        found, most = documents.values("exclamations"), self.settings.max_exclamations
        return [Hit("max_exclamations", dropped=found > most, value=found, limit=most)]
