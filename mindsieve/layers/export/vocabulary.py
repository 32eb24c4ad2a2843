"""Puts the run's tokenizer into the store, where every worker finds it: the recipe's own, or the pinned one."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from mindsieve.config.export import ExportSettings
from mindsieve.engine.pins import Trainee, pin_models
from mindsieve.engine.runner import Runner
from mindsieve.formats import bpe as training
from mindsieve.formats.tokenizer import settle
from mindsieve.io.hashing import sha256_of
from mindsieve.layers.export.layer import Export
from mindsieve.layers.export.parts import make_read_only
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.versions import PublishedFile


def tokenizing_layer(
    runner: Runner, settings: ExportSettings, tokenizer: bytes | None, shards: Sequence[Shard]
) -> tuple[Export, PublishedFile]:
    content, vocabulary = settle(tokenizer or _pinned_tokenizer(runner, settings, shards), settings)
    if vocabulary.pad_added:
        size = f"{vocabulary.size:,}"
        runner.note(f"The tokenizer has no pad token, so one was added: the model needs {size} embeddings.")
    if vocabulary.tiktoken_pattern and not settings.tiktoken_pattern:
        family = vocabulary.tiktoken_pattern
        runner.note(f"By its size, the tiktoken file is of the family {family}; if not, set export.tiktoken_pattern.")
    stored = f"export/tokenizers/{vocabulary.digest}{Path(vocabulary.file).suffix}"
    path = runner.workspace.store / stored
    if not path.exists() or path.read_bytes() != content:
        with runner.workspace.writing(path) as temporary:
            temporary.write_bytes(content)
            make_read_only(temporary)
    return Export(settings, path, vocabulary), PublishedFile(stored, path.stat().st_size, sha256_of(path))


def _pinned_tokenizer(runner: Runner, settings: ExportSettings, shards: Sequence[Shard]) -> bytes:
    trainee = Trainee(
        layer="export",
        name="tokenizer",
        settings=(training.VERSION, settings.vocab_size, training.special_tokens(settings)),
        language=None,
        least_bytes=0,
        sample_bytes=int(settings.sample_mb * 1e6),
        train=partial(training.train, settings),
        load=training.load,
    )
    (pin,) = pin_models(runner, [trainee], shards)
    assert pin is not None
    provisional = " It saw little text, and the first run with enough replaces it." * pin.provisional
    runner.note(
        "The tokenizer was trained on this corpus, so its ids fit only a model trained with it. "
        f"Set export.tokenizer to use an existing model's.{provisional}"
    )
    return (runner.workspace.store / pin.file).read_bytes()
