"""The real layers with faults built in. What goes wrong is listed in a folder, so it can change while keys do not."""

import ctypes
import json
import os
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from mindsieve import pipeline
from mindsieve.cli.main import main
from mindsieve.layer import Filter
from mindsieve.layers.clean.layer import Clean
from mindsieve.layers.dedup import duplicates
from mindsieve.layers.dedup.exact.layer import Exact, ExactSigner
from mindsieve.layers.dedup.near.layer import Near, NearSigner
from mindsieve.layers.export import layer as export_layer
from mindsieve.layers.export import parts, tokenizing
from mindsieve.layers.export.tokenizing import Tokenize

FOLDER = "MINDSIEVE_TEST_FAULTS"
COMMAND = [sys.executable, "-c", "from tests.support.faults import command; command()"]


class Faults:
    def __init__(self, folder):
        self.folder = Path(folder)

    def plan(self, *faults):
        """Each is (place, trigger, kind): a text that holds the trigger, or a task of that name, sets it off."""
        self.folder.mkdir(exist_ok=True)
        (self.folder / "plan").write_text(json.dumps(faults))
        (self.folder / "met").write_text("")

    def met(self):
        """(place, trigger, documents in the batch, process) for each time that one was set off."""
        return [tuple(json.loads(line)) for line in (self.folder / "met").read_text().splitlines()]

    def meet(self, place, texts):
        for planned, trigger, kind in json.loads((self.folder / "plan").read_text()):
            if planned == place and any(trigger in text for text in texts):
                earlier = Counter(each[:2] for each in self.met())[place, trigger]
                with (self.folder / "met").open("a") as file:
                    file.write(json.dumps([place, trigger, len(texts), os.getpid()]) + "\n")
                action, _, times = kind.partition(" x")
                if not times or earlier < int(times):
                    _act(*action.split(" ", 2))


def _act(kind, room="0", ballast=""):
    if kind == "segfault":
        ctypes.string_at(0)
    elif kind == "raise":
        raise ValueError("a planted fault")
    elif kind == "exit":
        sys.exit(3)
    elif kind == "hang":
        time.sleep(600)
    elif kind == "fill" and not Path(ballast).exists():
        with Path(ballast).open("wb", buffering=0) as file:
            with suppress(OSError):
                while file.write(bytes(1 << 20)):
                    pass
            file.truncate(max(0, file.tell() - int(room)))


class _Faulty:
    def measure(self, documents):
        Faults(os.environ[FOLDER]).meet(self.name, documents.text.to_pylist())
        return super().measure(documents)


class FaultyClean(_Faulty, Clean):
    pass


class FaultyExact(_Faulty, ExactSigner):
    pass


class FaultyNear(_Faulty, NearSigner):
    pass


class FaultyTokenize(_Faulty, Tokenize):
    pass


class Light(Filter):
    """Takes the place of `rules`, and loads no kernel, so a fresh process is quick with it."""

    name = "rules"
    schema = pa.schema({"bytes": pa.int64()})

    def measure(self, documents):
        Faults(os.environ[FOLDER]).meet(self.name, documents.text.to_pylist())
        return {"bytes": pc.binary_length(documents.text)}


_resolve = duplicates._resolve


def faulty_resolve(layer, *arguments):
    Faults(os.environ[FOLDER]).meet("resolve", [layer.name])
    return _resolve(layer, *arguments)


def faulty_write(part, workspace, folder) -> parts.PartResult:
    Faults(os.environ[FOLDER]).meet("write", [part.name])
    result = parts.write_token_part(part, workspace, folder)
    Faults(os.environ[FOLDER]).meet("written", [part.name])
    return result


def with_layer(new):
    """The pipeline's list, with this class in place of the one of its name."""
    return {phase: [new if each.name == new.name else each for each in own] for phase, own in pipeline.LAYERS.items()}


def install(assign=setattr):
    assign(pipeline, "LAYERS", with_layer(FaultyClean))
    assign(Exact, "signer_type", FaultyExact)
    assign(Near, "signer_type", FaultyNear)
    assign(tokenizing, "Tokenize", FaultyTokenize)
    assign(duplicates, "_resolve", faulty_resolve)
    assign(export_layer, "write_token_part", faulty_write)


def command():
    install()
    sys.exit(main())
