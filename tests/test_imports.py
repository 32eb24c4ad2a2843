"""Imports point one way: entry points → flows → tasks → library → config."""

import ast
import subprocess
import sys
from pathlib import Path

import mindsieve

PACKAGE = Path(mindsieve.__file__).parent
CONFIG, LIBRARY, TASKS, FLOWS, DEPLOYMENTS, ENTRY = range(6)
LEVELS = {"config": CONFIG, "tasks": TASKS, "flows": FLOWS, "deployments": DEPLOYMENTS}
LEVELS |= dict.fromkeys(["cli", "__init__", "__main__"], ENTRY)


def imports():
    """(file, its level, an imported name), also for imports inside functions."""
    for entry in PACKAGE.iterdir():
        for path in entry.rglob("*.py") if entry.is_dir() else [entry] * (entry.suffix == ".py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    assert not getattr(node, "level", 0), f"{path} has a relative import"
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    yield from ((path, LEVELS.get(entry.stem, LIBRARY), prefix + alias.name) for alias in node.names)


def level_of(name):
    part = [*name.split("."), "__init__"][1]
    is_module = (PACKAGE / part).is_dir() or (PACKAGE / f"{part}.py").exists()
    return LEVELS.get(part, LIBRARY) if is_module else ENTRY


def test_imports_point_one_way():
    own = [(path, level, name) for path, level, name in imports() if name.split(".")[0] == "mindsieve"]
    assert {level for _, level, _ in own} == {CONFIG, LIBRARY, TASKS, FLOWS, DEPLOYMENTS, ENTRY}
    assert [(path, name) for path, level, name in own if level_of(name) > level] == []


def test_the_library_imports_no_prefect():
    assert {level for _, level, name in imports() if name.split(".")[0] == "prefect"} == {TASKS, FLOWS, DEPLOYMENTS}


def test_a_run_imports_no_library_and_no_kernel_of_a_layer_that_is_off():
    code = "import sys, mindsieve.flows.curate; print(*sys.modules)"
    imported = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    libraries = {"mindspore", "faiss", "fasttext", "huggingface_hub", "pandas", "scipy.sparse", "ray", "trafilatura"}
    assert "mindsieve.pipeline" in imported
    assert not imported & {*libraries, "mindsieve.layers.quality.layer", "mindsieve.layers.decontaminate.layer"}
