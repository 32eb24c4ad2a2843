"""The workspace folder: its layout, its lock, and atomic writes.

    mindsieve.json                  the format version
    versions/, latest               what has been published
    store/                          readable by the owner only, since it holds the text before masking
      ledger.json, pending.json     the recipe and the crawl drops; the same for a run that has not published
      takedowns/, splits/           what is removed for good; what has been trained on and held out
      pins.json, pins/              the models trained here, and a spare copy of each
      dataset.json, last_run.json   what `docs`, `why` and `stats` start from
      datasets/, review/            each version's dataset.json, for `diff`; a review's questions and labels
      journal.jsonl, deliveries/    what `status` shows: the last run's tasks, and the inbox's queue
      checkpoints/                  one for all the jobs behind a crawl drop or a group of parts
      LAYER/measurements/KEY/       columns, in segments that each cover some rows
      LAYER/results/KEY/            a job's output

Everything is written in store/tmp, synced and renamed, so a file that exists is whole. The folder can be moved, and can
hold other files, which are left alone. It needs a file system with hard links and `flock`.
"""

import fcntl
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from mindsieve.config.errors import WrongCall
from mindsieve.workspace.checksums import SUFFIX, checksums_of, dump_json, load_json, write_checksums
from mindsieve.workspace.old_formats import OLD_FORMATS

FORMAT = 2
MARKER = "mindsieve.json"
OWN_NAMES = (MARKER, "store", "versions", "latest")
RESULTS = ("results", "measurements")  # the folders of each layer in the store
RESULT_FILE = "receipt.json"  # in a job's folder: its `JobResult`
SAMPLE_FOLDER = "sample"
SAMPLE = "is_sample"  # a file in the store of a workspace that `run --sample` made
_FULL_BELOW = 1 << 24  # MindSpore refuses to write with less than 10 MB free


@dataclass(frozen=True)
class Workspace:
    """A workspace on disk. Stored paths are relative to `store`, so it can be moved."""

    root: Path

    @classmethod
    def open(cls, folder: str | Path) -> "Workspace":
        root = Path(folder).expanduser().resolve()
        try:
            found = json.loads((root / MARKER).read_bytes())["format"]
        except (FileNotFoundError, NotADirectoryError):
            raise WrongCall(f"{folder} is not a workspace; name the folder that `mindsieve run --out` wrote") from None
        except (ValueError, KeyError, TypeError):
            raise WrongCall(f"{root / MARKER} was not written by mindsieve; choose another folder") from None
        if found not in (*OLD_FORMATS, FORMAT):
            raise WrongCall(f"{folder} has format {found}, and this mindsieve reads up to format {FORMAT}; upgrade it")
        return cls(root)

    @staticmethod
    def is_at(folder: str | Path) -> bool:
        marker = Path(folder).expanduser() / MARKER
        return os.path.isfile(marker) and marker.stat().st_size > 0  # noqa: PTH113  (empty if a first run was killed)

    @classmethod
    def create(cls, folder: str | Path) -> "Workspace":
        """Opens the workspace, or starts one beside whatever else the folder holds."""
        root = Path(folder).expanduser().resolve()
        marker = root / MARKER
        try:
            if not cls.is_at(root):
                if taken := [name for name in OWN_NAMES[1:] if os.path.lexists(root / name)]:
                    raise WrongCall(f"{root / taken[0]} was not made by mindsieve; move it or choose another --out")
                root.mkdir(parents=True, exist_ok=True)
                marker.write_text(json.dumps({"format": FORMAT}) + "\n")
            workspace = cls.open(folder)
            workspace.store.mkdir(mode=0o700, exist_ok=True)  # it holds the text before masking
        except OSError as error:
            raise WrongCall(f"cannot use {folder} as a workspace: {error.strerror}") from None
        if workspace.latest.exists() and not workspace.latest.is_symlink():
            raise WrongCall(f"{workspace.latest} should be a link to the newest version; move it away")
        return workspace

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def log(self) -> Path:
        """What workers print, and the tracebacks of failed tasks."""
        return self.store / "workers.log"

    @property
    def versions(self) -> Path:
        return self.root / "versions"

    @property
    def latest(self) -> Path:
        return self.root / "latest"

    @property
    def held_report(self) -> Path:
        """The report of a result that an alarm holds back."""
        return self.versions / "held.html"

    @contextmanager
    def lock(self, name: str = "lock", wait: bool = False) -> Iterator[None]:
        """An exclusive lock. The kernel releases it when its process ends, so it cannot go stale."""
        with (self.store / name).open("a+b", buffering=0) as file:
            patience = time.monotonic() + 0.2  # `is_locked` holds it for a moment
            while not _try_lock(file, fcntl.LOCK_EX):
                if not wait and time.monotonic() > patience:
                    file.seek(0)
                    holder = file.read().decode()
                    raise WrongCall(f"{self.root} is in use by another run ({holder}); wait for it to end")
                time.sleep(0.05)
            with suppress(OSError):  # on a full disk, `gc` must still get the lock
                file.truncate(0)
                file.write(f"process {os.getpid()} on {os.uname().nodename}".encode())
            if name == "lock":
                shutil.rmtree(self.store / "tmp", ignore_errors=True)  # what a killed run left half-written
            yield

    def sample(self) -> "Workspace | None":
        """The workspace that `run --sample` made inside this one, if there is one."""
        own = Workspace(self.root / SAMPLE_FOLDER)
        return own if (own.store / SAMPLE).exists() else None

    def empty_sample(self) -> None:
        """Removes all of a sample's workspace except the labels of its reviews."""
        with self.lock():
            self.latest.unlink(missing_ok=True)
            for path in [*self.versions.glob("*"), *self.store.iterdir()]:
                if path.is_dir() and path.name != "review":
                    shutil.rmtree(path)
                elif path.is_file() and path.name not in (SAMPLE, "lock"):
                    path.unlink()

    def is_locked(self) -> bool:
        with suppress(FileNotFoundError), (self.store / "lock").open("rb") as file:
            return not _try_lock(file, fcntl.LOCK_SH)
        return False

    @contextmanager
    def writing(self, target: Path) -> Iterator[Path]:
        """Gives a temporary path for a file, link or folder, which becomes `target` if the block succeeds.

        The files of a result or a measurement get their checksums.
        """
        scratch = self.store / "tmp" / uuid.uuid4().hex
        scratch.mkdir(parents=True)
        try:
            yield (written := scratch / target.name)
            if target.is_relative_to(self.store) and set(target.relative_to(self.store).parts[1:2]) & set(RESULTS):
                for path in list(lacking_checksums(scratch)):
                    write_checksums(path)
            for path in scratch.rglob("*"):
                if not path.is_symlink() and path.is_file():
                    with path.open("rb") as file:
                        os.fsync(file.fileno())
            target.parent.mkdir(parents=True, exist_ok=True)
            if checksums_of(written).exists():  # first, so that the file is never without them
                checksums_of(written).replace(checksums_of(target))
            written.replace(target)
        except Exception as error:
            if shutil.disk_usage(self.store).free < _FULL_BELOW:  # NumPy does not say why a write failed
                raise OSError(f"the disk that holds {self.root} is full") from error
            raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def read_json(self, name: str) -> Any:
        """A JSON file of the store, or None if it was never written."""
        try:
            return load_json(self.store / name)
        except FileNotFoundError:
            return None

    def write_json(self, name: str, value: object) -> None:
        with self.writing(self.store / name) as path:
            path.write_bytes(dump_json(value))


def lacking_checksums(folder: Path) -> Iterator[Path]:
    files = {path for path in folder.rglob("*") if path.is_file()}
    return (
        path for path in files if path.suffix != SUFFIX and path.name != RESULT_FILE and checksums_of(path) not in files
    )


def _try_lock(file: IO[bytes], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
