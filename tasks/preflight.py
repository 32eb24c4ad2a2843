"""The check that another host sees the workspace and the models and runs the same code, before it is given work."""

import os
import uuid
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel, Field

from mindsieve.config.errors import RunFailed
from mindsieve.io.hashing import digest_of, key_of
from mindsieve.workspace.folder import Workspace


@cache
def code_version() -> str:
    """Two checkouts can differ under one release number, so this adds a hash of the source."""
    package = Path(__file__).parents[1]
    sources = sorted(Path(folder, name) for folder, _, names in os.walk(package, followlinks=True) for name in names)
    return f"{version('mindsieve')}+{key_of([digest_of(path) for path in sources if path.suffix == '.py'])[:8]}"


class Preflight(BaseModel):
    """What a host must be able to confirm."""

    version: str = Field(description="The version of mindsieve that the run uses.")
    token: str = Field(description="A file that the run has just made in its workspace.")
    files: dict[str, int] = Field(description="The models and inputs, with their sizes.")

    @classmethod
    def issue(cls, workspace: Workspace, files: Iterable[Path]) -> "Preflight":
        token = workspace.store / "tmp" / f"token-{uuid.uuid4().hex}"
        token.parent.mkdir(exist_ok=True)
        token.touch()
        sizes = {str(path): path.stat().st_size for path in files if path.exists()}
        return cls(version=code_version(), token=str(token), files=sizes)

    def check(self) -> None:
        if problems := self.problems():
            raise RunFailed("; ".join(problems))

    def problems(self) -> list[str]:
        """What is wrong on this host."""
        found = [] if code_version() == self.version else [f"runs mindsieve {code_version()}, not {self.version}"]
        if not os.access(self.token, os.W_OK):
            found.append(f"cannot see or write the workspace {Path(self.token).parents[2]}")
        for name, size in self.files.items():
            if not os.access(name, os.R_OK) or Path(name).stat().st_size != size:
                found.append(f"does not have the same {name}")
        return [f"{os.uname().nodename} {problem}" for problem in found]
