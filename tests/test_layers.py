"""Imports run downward only, and a device needs none of the desktop's libraries."""

import ast
import subprocess
import sys

from helpers import ROOT

PACKAGE = ROOT / "edge_smmr"
# Each may import those after it, and the modules at the package's top.
LAYERS = [
    *(
        "cli",
        "web",
        "teaching",
        "evaluation",
        "history",
        "training",
        "export",
        "models",
        "features",
    ),
    *("graphs", "camera", "counting", "data", "sources", "runtime"),
]


def imports_of(path):
    """Also those inside functions."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_downward():
    assert {path.parent.name for path in PACKAGE.glob("*/*.py")} == set(LAYERS)
    upward = []
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("__*__.py")):
        layer = path.relative_to(PACKAGE).parts[0]
        above = LAYERS[: LAYERS.index(layer)] if layer in LAYERS else LAYERS
        prefixes = tuple(f"edge_smmr.{name}." for name in above)
        upward += [(path, name) for name in imports_of(path) if f"{name}.".startswith(prefixes)]
    assert not upward


def test_counting_does_no_input_or_output():
    used = {name for path in PACKAGE.glob("counting/*.py") for name in imports_of(path)}
    barred = ("os", "pathlib", "socket", "sys", "threading", "time", "edge_smmr.sources")
    assert not [name for name in used if f"{name}.".startswith(tuple(f"{b}." for b in barred))]


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)


def imported_by(*packages):
    """Every module that importing all of these packages' modules brings in."""
    files = [path for name in packages for path in (ROOT / "edge_smmr").glob(name)]
    modules = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in files]
    done = run_python(f"import sys, {', '.join(modules)}; print(*sys.modules)")
    assert done.returncode == 0, done.stderr
    return {".".join(name.split(".")[:depth]) for name in done.stdout.split() for depth in (1, 2)}


def test_import_boundaries():
    desktop = {f"edge_smmr.{name}" for name in ("data", "export", "features", "models", "training")}
    libraries = {"jax", "matplotlib", "onnx", "scipy", "sklearn", "spox", "tomlkit", "yaml"}
    assert not imported_by(
        "runtime/*.py", "camera/**/*.py", "cli/*.py", "web/monitor.py", "history/*.py"
    ) & (desktop | libraries)
    assert "jax" not in imported_by(
        "export/*.py", "features/*.py", "data/*.py", "evaluation/evaluate.py"
    )
    assert "av" not in imported_by("runtime/*.py", "camera/counter.py")


def test_a_desktop_command_on_a_device_names_the_install():
    hide = "import sys; sys.modules['onnx'] = None; sys.argv[1:] = ['export', 'model.pkl']"
    done = run_python(f"{hide}; from edge_smmr.__main__ import run; run()")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert 'pip install ".[train]"' in done.stderr
