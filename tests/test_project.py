"""The layout, the public names, the installed package and the notebooks."""

import ast
import json
import re
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import pytest

import unwash
from tests.helpers import ROLES, ROOT, python

LAYERS = ["unwash", "adversary", "rashomon", "detect"]


SOURCE = [file for layer in LAYERS for file in (ROOT / layer).rglob("*.py")]


def test_the_import_rules_hold():
    run = python("-c", "from importlinter.cli import lint_imports_command as run; run()", "--no-cache", cwd=ROOT)
    assert run.returncode == 0 and " 0 broken" in run.stdout, run.stdout + run.stderr


def test_a_class_name_means_one_thing():
    trees = [ast.parse(file.read_text()) for file in SOURCE]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1 and not name.startswith("_")]


def test_the_names_that_we_promise_to_keep():
    functions = {"fraud_detect", "gap_range", "robustness", "verify", "fairwash", "bench", "load_model", "load_result"}
    functions |= {"calibrate", "inspect", "report", "explain", "audit", "explore", "alternatives"}
    classes = {"EvasiveClassifier", "TruthfulExplainer", "InputError", "Model", "ConvexDetector", "Task"}
    assert set(unwash.__all__) == functions | classes | {"datasets", "__version__"}
    assert all(callable(getattr(unwash, name)) and getattr(unwash, name).__doc__ for name in functions)


@pytest.mark.parametrize("words", [["--help"], ["detect", "loans.csv", *ROLES, "--explanation", "approved"]])
def test_light_commands_import_nothing_heavy(loans_csv, words):
    run = python("-X", "importtime", "-m", "unwash", *words, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported and not imported & {"cvxpy", "matplotlib", "numba", "sklearn"}


@pytest.mark.parametrize("name", ["detect.py", "adversary.py", "rashomon/__init__.py"])
def test_a_file_that_hides_one_of_our_packages_is_named_and_not_run(name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("print('it ran')")
    run = python("-c", "import unwash")
    assert f"{Path.cwd() / name.split('/')[0]} hides unwash's own package" in run.stderr and not run.stdout


def test_a_package_that_overwrites_ours_is_named():
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, layer, ignore=shutil.ignore_patterns("__pycache__"))
    Path("rashomon/__init__.py").write_text("")
    assert "pip uninstall rashomon-py" in python("-c", "import unwash").stderr


@pytest.mark.slow
def test_a_built_wheel_runs_outside_the_checkout():
    python("-m", "pip", "wheel", "--no-deps", "--no-build-isolation", ROOT, check=True)
    with zipfile.ZipFile(next(Path().glob("unwash-*.whl"))) as wheel:
        assert {name.split("/")[0] for name in wheel.namelist() if "dist-info" not in name} == set(LAYERS)
        wheel.extractall()
    assert python("-c", "import unwash; print(unwash.__file__)").stdout.startswith(str(Path.cwd()))
    python(
        "-m",
        "unwash",
        "robustness",
        "--example",
        "--delta",
        0.05,
        "--explainer",
        "logistic",
        "--out",
        "out",
        check=True,
    )
    assert "synthetic" in Path("out/report.html").read_text()


def test_a_detector_a_strategy_and_a_figure_take_forty_lines_of_public_names():
    cells = json.loads((ROOT / "notebooks/5-own-detector.ipynb").read_text())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    assert len([line for line in code.splitlines() if line.strip()]) <= 40
    assert set(re.findall(r"\bunwash\.(\w+)", code)) <= set(unwash.__all__)
    assert not re.search(r"\._|from unwash|import (detect|rashomon|adversary)", code)


@pytest.mark.parametrize("notebook", sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb")))
@pytest.mark.slow
def test_a_notebook_keeps_its_outputs_and_runs(notebook):
    assert '"output_type"' in (ROOT / "notebooks" / notebook).read_text()
    code = "import nbclient, nbformat, sys; nbclient.NotebookClient(nbformat.read(sys.argv[1], 4)).execute()"
    run = python("-c", code, ROOT / "notebooks" / notebook)
    assert run.returncode == 0, run.stderr
