"""Imports point one way, and the solver stands on numpy, scipy and cma alone."""

import ast
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def imports(pattern):
    paths = list(ROOT.glob(pattern))
    assert paths
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                package = ("solocap", *path.relative_to(ROOT).parts)[: -node.level]
                yield ".".join([*package, node.module or ""])


def test_core_imports_only_numpy_scipy_and_cma():
    standard = sys.stdlib_module_names - {"threading", "multiprocessing", "concurrent", "pickle"}
    others = {name for name in imports("core/**/*.py") if not name.startswith("solocap.core")}
    assert {name.split(".")[0] for name in others} - standard <= {"numpy", "scipy", "cma"}


CORE_LAYERS = ["geometry", "body", "evidence", "lifting", "search", "calibration", "motion"]
CORE_LAYERS += [
    "hands",
    "face",
    "take",
    "editing",
    "views",
    "stages",
    "capture",
    "storage",
    "retarget",
]


@pytest.mark.parametrize("layer", CORE_LAYERS)
def test_a_part_of_the_core_imports_none_above_it(layer):
    above = tuple(f"solocap.core.{name}" for name in CORE_LAYERS[CORE_LAYERS.index(layer) + 1 :])
    pattern = f"core/{layer}/**/*.py" if (ROOT / "core" / layer).is_dir() else f"core/{layer}.py"
    assert not [name for name in imports(pattern) if name.startswith(above)]


LAYERS = ["system", "footage", "scene", "jobs", "cli", "ui"]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_none_above_it(layer):
    above = tuple(f"solocap.blender_addon.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :])
    names = imports(f"blender_addon/{layer}/**/*.py")
    assert not [name for name in names if name.startswith(above)]


@pytest.mark.parametrize(
    "pattern",
    ["system/*.py", "footage/**/*.py", "jobs/p*.py", "jobs/worker.py", "scene/formats.py"],
)
def test_capturing_needs_no_blender(pattern):
    names = set(imports(f"blender_addon/{pattern}")) - {"solocap.blender_addon.scene.formats"}
    assert not [name for name in names if name.startswith(("bpy", "solocap.blender_addon.scene"))]


def test_package_and_extension_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text())
    assert manifest["version"] == project["project"]["version"]
    folders = [
        p.parent for top in ("core", "blender_addon") for p in (ROOT / top).rglob("__init__.py")
    ]
    packages = {".".join(("solocap", *folder.relative_to(ROOT).parts)) for folder in folders}
    assert set(project["tool"]["setuptools"]["packages"]) == packages | {"solocap"}


def test_trained_arrays_stay_small():
    assert 0 < sum(path.stat().st_size for path in (ROOT / "core/models").iterdir()) < 25e6
