"""What datatrove's FineWeb rules make of each English document. Runs in datatrove's environment.

usage: datatrove_decisions.py CORPUS > DECISIONS
"""

import hashlib
import json
import sys

from datatrove.pipeline.readers import JsonlReader
from datatrove_recipe import quality_filters


def main(corpus: str) -> None:
    filters = quality_filters("en")
    for document in JsonlReader(corpus, glob_pattern="en-*.jsonl*").run():
        decisions = (each.filter(document) for each in filters)
        reason = next((decision[1] for decision in decisions if decision is not True), None)
        text = hashlib.sha256(document.text.encode()).hexdigest()  # as C4 left it
        print(json.dumps({"id": document.id, "reason": reason, "sha256": text}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
