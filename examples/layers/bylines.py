"""A rewriter that removes the lines which start with given words, such as an editor's credit."""

from mindsieve.layer import Documents, Rewriter, Section, setting


class BylinesSettings(Section):
    openings: tuple[str, ...] = setting(("Photo:", "责任编辑"), "A line that starts with one of these is removed.")


class Bylines(Rewriter[BylinesSettings]):
    def rewrite(self, documents: Documents) -> list[str]:
        return [
            "\n".join(line for line in text.split("\n") if not line.startswith(self.settings.openings))
            for text in documents.text.to_pylist()
        ]
