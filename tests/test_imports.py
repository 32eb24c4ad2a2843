"""Imports point one way, down the list below, and no layer imports another."""

import ast
import subprocess
import sys
from pathlib import Path

import mindsieve

PACKAGE = Path(mindsieve.__file__).parent
TOP_DOWN = """
    __main__ cli __init__ deployments flows tasks
    takedown experiments training tuning report recipes query
    pipeline layers engine workspace layer documents
    formats models io privacy text heartbeat config
""".split()  # noqa: SIM905


def modules():
    """(name's parts, path). The links to config/, flows/ and the others are followed."""
    for entry in PACKAGE.iterdir():
        for path in entry.rglob("*.py") if entry.is_dir() else [entry] * (entry.suffix == ".py"):
            yield path.relative_to(PACKAGE).with_suffix("").parts, path


def imports():
    """(the importing module's parts, an imported name's parts), also for imports inside functions."""
    for own, path in modules():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((own, tuple((prefix + alias.name).split("."))) for alias in node.names)


def own_imports():
    for own, (package, *parts) in imports():
        if package == "mindsieve":
            yield own, tuple(parts) if parts and parts[0] in TOP_DOWN else ("__init__",)


def shown(pairs):
    return sorted({f"{'.'.join(own)} imports {'.'.join(other)}" for own, other in pairs})


def layer_of(parts):
    """The layers in dedup/ share the modules that lie beside their folders."""
    depth = 3 if PACKAGE.joinpath(*parts[:3]).is_dir() and parts[1] == "dedup" else 2
    return parts[:depth]


def test_every_folder_has_its_place_in_the_order():
    assert {parts[0] for parts, _ in modules()} == set(TOP_DOWN)


def test_imports_point_down():
    upwards = [(own, other) for own, other in own_imports() if TOP_DOWN.index(other[0]) < TOP_DOWN.index(own[0])]
    assert shown(upwards) == []


def test_no_layer_imports_another():
    within = [(own, other) for own, other in own_imports() if own[0] == other[0] == "layers"]
    assert within
    assert shown((own, other) for own, other in within if own[: len(layer_of(other))] != layer_of(other)) == []


def test_the_library_imports_no_prefect():
    assert {own[0] for own, other in imports() if other[0] == "prefect"} == {"tasks", "flows", "deployments"}


def test_a_run_imports_no_library_of_a_layer_that_is_off():
    code = "import sys, mindsieve.flows.curate; print(*sys.modules)"
    imported = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    libraries = {"mindspore", "faiss", "fasttext", "huggingface_hub", "pandas", "scipy.sparse", "ray", "trafilatura"}
    assert "mindsieve.pipeline" in imported
    assert not imported & libraries
