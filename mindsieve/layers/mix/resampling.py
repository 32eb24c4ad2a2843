"""Decides how often each document is written: one job plans for a crawl drop, and one a shard stores the outcome.

The arithmetic of a mix: how many tokens each group gives, and which documents make them up.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.config.mix import OTHERS, ROUNDING, MixSettings
from mindsieve.documents import Documents
from mindsieve.engine.filtering import KeyedFilter
from mindsieve.engine.groups import labels, places
from mindsieve.engine.minhash_index import MinHashIndex
from mindsieve.layer import Hit
from mindsieve.text.language_codes import CHINESE_VARIETIES, UNKNOWN, short_code
from mindsieve.workspace.columns import open_documents, write_table
from mindsieve.workspace.decisions import write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.mapped import map_array
from mindsieve.workspace.shard import ROW_BITS, Shard
from mindsieve.workspace.sorted_keys import scramble, write_sorted
from mindsieve.workspace.versions import TRAIN, VALIDATION

FATES, FATE_COLUMNS = "fates.parquet", ["split", "copies"]
_HELD_OUT, _NO_SHARE = -1, -2  # in place of a number of copies
_RANDOM_STREAM = 2
_MOST_NAMES = 50
_MOST_TOP_UPS = 64


@dataclass(frozen=True)
class Tally:
    """Tokens by group, in the order of `targets`, of a crawl drop and those before it."""

    supply: list[int]
    taken: list[int]
    others: list[str]  # the commonest groups that the shares do not name


def targets(settings: MixSettings) -> dict[str, float]:
    """Shares that add up to 1, of which the last is that of all other groups."""
    named: dict[str, float] = {}
    for name, share in settings.shares.items():
        name = short_code(name) if settings.by == "lang" else name
        named[name] = named.get(name, 0) + share
    named.pop(OTHERS, None)
    total = sum(named.values())
    if total < 1 - ROUNDING:
        return named | {OTHERS: round(1 - total, 12)}
    return {name: round(share / total, 12) for name, share in named.items()} | {OTHERS: 0.0}


def check_languages(settings: MixSettings, kept: list[str] | None) -> None:
    """Refuses shares of languages that cannot reach the layer. `kept` is None with the `language` layer off."""
    if not (settings.enabled and settings.shares and settings.by == "lang"):
        return
    advice = "for shares of sources or domains, set mix.by"
    if kept is None:
        raise WrongCall(f"mix.shares: the language layer is off, so no document has a language; {advice}")
    for name, share in settings.shares.items():
        if name in CHINESE_VARIETIES or (share and short_code(name) not in (*kept, UNKNOWN, OTHERS)):
            raise WrongCall(f"mix.shares: {name} is not in language.keep ({', '.join(kept)}); {advice}")
    wanted = targets(settings)
    # The rest would be a few strays, such as style sheets, and the whole mix would shrink to match them.
    if wanted[OTHERS] and OTHERS not in settings.shares and wanted.keys() >= set(kept):
        raise WrongCall(
            f"mix.shares: they name all of language.keep and add up to {1 - wanted[OTHERS]:g}; make them add up to 1"
        )


def write_plan(
    settings: MixSettings, shards: Sequence[Shard], held_out: list[str], had: Tally, workspace: Workspace, folder: Path
) -> JobResult:
    wanted, others = targets(settings), Counter(had.others)
    names, shares = list(wanted)[:-1], np.array(list(wanted.values()))
    columns = [(np.empty(0, np.int64), np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.int32))]
    for documents in (open_documents(workspace, shard) for shard in shards if shard.live_count):
        lots = random_keys(documents, settings.seed, _RANDOM_STREAM)
        columns.append(
            (references_of(documents), lots, sizes_of(documents), _groups(documents, settings, names, others))
        )
    references, lots, sizes, groups = map(np.concatenate, zip(*columns, strict=True))

    copies = np.where(shares[groups] > 0, np.int8(0), np.int8(_NO_SHARE))
    for name in held_out:
        copies[np.isin(references, MinHashIndex.load(workspace.store / name).references)] = _HELD_OUT
    pool = np.flatnonzero(copies != _HELD_OUT)
    pool = pool[np.lexsort((lots[pool], groups[pool]))]
    members = np.split(pool, groups[pool].searchsorted(np.arange(1, len(shares))))
    supply, taken = np.array([sizes[some].sum() for some in members]), np.array(had.taken)
    for group, quota in enumerate(quotas(shares, taken, supply, settings.budget, settings.max_copies).tolist()):
        if shares[group]:
            some = members[group]
            copies[some] = draw(sizes[some], quota)
            taken[group] += sizes[some] @ copies[some]
    np.save(folder / "references.npy", references)
    np.save(folder / "copies.npy", copies)
    tally = Tally((supply + had.supply).tolist(), taken.tolist(), [name for name, _ in others.most_common(_MOST_NAMES)])
    return JobResult(len(copies), int(((copies > 0) | (copies == _HELD_OUT)).sum()), facts=asdict(tally))


def _groups(documents: Documents, settings: MixSettings, names: list[str], others: Counter[str]) -> np.ndarray:
    """Each document's place in `names`, or one past the last. Counts the other labels into `others`."""
    found, own = labels(documents, settings.by), places(documents, settings.by, names)
    counts = pc.value_counts(found.filter(own.is_null()))
    commonest = counts.take(pc.array_sort_indices(counts.field("counts"), "descending")[:_MOST_NAMES])
    others.update({each["values"]: each["counts"] for each in commonest.to_pylist() if each["values"]})
    return own.fill_null(len(names)).to_numpy()


def write_fates(
    shard: Shard, plan: str, tokenizer: KeyedFilter[Any] | None, workspace: Workspace, folder: Path
) -> JobResult:
    """Also a subfolder for the validation split and one for each round of copies, with its rows and shuffle keys."""
    documents, first = open_documents(workspace, shard), shard.number << ROW_BITS
    references, planned = (map_array(workspace.store / plan / f"{name}.npy") for name in ("references", "copies"))
    copies = np.array(planned[slice(*references.searchsorted([first, first + (1 << ROW_BITS)]))])
    hits = [Hit("no_share", copies == _NO_SHARE), Hit("sampled_out", copies == 0)]
    decision, is_held = write_decision(folder, "mix", documents.rows, hits), copies == _HELD_OUT

    kept = is_held | (copies > 0)
    splits = pa.array([TRAIN, VALIDATION]).take(is_held[kept].astype(np.int8))
    fates = [documents.rows[kept].astype(np.int32), splits, np.abs(copies[kept]).astype(np.int32)]
    write_table(pa.table(fates, ["row", *FATE_COLUMNS]), folder / FATES)

    rounds = {}
    for number in range(copies.max(initial=0) + 1):  # 0 is the validation split
        some = documents.where(copies >= number if number else is_held)
        (place := folder / str(number)).mkdir()
        rounds[number] = asdict(write_decision(place, "mix", some.rows, []))
        if tokenizer:  # each copy has a key of its own, so the shuffle parts them
            keys = np.asarray(tokenizer.sort_keys(some)).ravel()
            write_sorted(place, scramble(keys + np.uint64(number)) if number > 1 else keys, some.rows.astype(np.int32))
    facts = {"decision": asdict(decision), "rounds": list(rounds.values())}
    return JobResult(len(documents), decision.live_count, decision.hits, facts=facts)


def quotas(shares: np.ndarray, had: np.ndarray, supply: np.ndarray, budget: int | None, max_copies: int) -> np.ndarray:
    """The tokens to take from each group's `supply`, so that with what earlier crawl drops `had` they meet `shares`.

    The shares come before the budget. A group with no text at all is passed over, or nothing could be kept.
    """
    present = (shares > 0) & (had + supply > 0)
    if not present.any():
        return np.zeros(len(shares), np.int64)
    most = ((had + max_copies * supply)[present] / shares[present]).min()
    # Without a budget to fill, repeats only go as far as it takes to leave nothing out.
    total = min(most, budget or ((had + supply)[present] / shares[present]).max())
    return np.clip(np.floor(shares * total + 1e-3).astype(np.int64) - had, 0, max_copies * supply)


def draw(sizes: np.ndarray, quota: int) -> np.ndarray:
    """How often to take each document, preferring earlier ones, to come close to `quota` without passing it."""
    rounds, room = divmod(quota, max(int(sizes.sum()), 1))
    copies = np.full(len(sizes), rounds, np.int8)
    first = 0
    for _ in range(_MOST_TOP_UPS):  # a book that does not fit must not leave its room empty
        fitting = first + np.flatnonzero(sizes[first:] <= room)
        if not len(fitting):
            break
        taken = fitting[: sizes[fitting].cumsum().searchsorted(room, "right")]
        copies[taken] += 1
        room, first = room - int(sizes[taken].sum()), taken[-1] + 1
    return copies


def references_of(documents: Documents) -> np.ndarray:
    return documents.rows.astype(np.int64) | documents.shard_number << ROW_BITS


def sizes_of(documents: Documents) -> np.ndarray:
    """In tokens. With `export` off there is no tokenizer, and units stand in."""
    sizes = documents.values("tokens") if documents.has("tokens") else documents.values("mix_units") + 1
    return sizes.astype(np.int64)


def random_keys(documents: Documents, seed: int, purpose: int) -> np.ndarray:
    """Random numbers that owe nothing to those of another purpose, or to the shuffle's."""
    return scramble(scramble(documents.values("lot") + np.uint64(purpose)) ^ scramble(np.array([seed], np.uint64)))
