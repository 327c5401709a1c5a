"""The two recipes of docs/development.md, followed word for word in a copy of the package."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.helpers import ROLES, ROOT, python

PAGE = (ROOT / "docs/development.md").read_text()


def snippets_under(title):
    section = PAGE.split(f"## {title}\n")[1].split("\n## ")[0]
    return re.findall(r"```python\n(.*?)```", section, re.DOTALL)


def insert_before(file, anchor, text):
    source = Path(file).read_text()
    assert source.count(anchor) == 1
    Path(file).write_text(source.replace(anchor, text + anchor))


@pytest.fixture
def run(loans_csv):
    """Runs Python beside a copy of `unwash`, with the other three packages and their compiled kernels as they are."""
    shutil.copytree(ROOT / "unwash", "unwash", ignore=shutil.ignore_patterns("__pycache__"))
    for package in ("adversary", "rashomon", "detect"):
        Path(package).symlink_to(ROOT / package)

    def python_here(*words, status=0):
        finished = python(*words, env=os.environ | {"COLUMNS": "200"})
        assert finished.returncode == status, finished.stdout + finished.stderr
        return finished.stdout + finished.stderr

    return python_here


def test_an_option_takes_one_declaration_and_a_line_in_the_signature(run):
    (declaration,) = snippets_under("Add an option")
    insert_before("unwash/options/commands.py", "    max_gap: float = option(", f"    {declaration}")
    insert_before("unwash/commands/fairwash.py", "    max_gap: float,\n", "    patience: int = 3,\n")
    fairwash = ["-m", "unwash", "fairwash", "loans.csv", *ROLES, "--max-gap", 0.1, "--quiet"]

    assert re.search(r"--patience +N +Rounds without .* Default: 3\.", run("-m", "unwash", "fairwash", "--help"))
    assert "`--patience N`" in run("-m", "unwash.cli.reference")
    assert "patience: Rounds without" in run("-c", "import unwash; print(unwash.fairwash.__doc__)")
    assert "--patience should be greater than or equal to 1" in run(*fairwash, "--patience", 0, status=2)
    Path("flags.toml").write_text("patience = 7")
    assert json.loads(run(*fairwash, "--config", "flags.toml", "--json", "--out", "out"))["settings"]["patience"] == 7
    assert "Verified" in run("-m", "unwash", "verify", "out", "loans.csv")


def test_a_command_takes_two_modules_and_one_line(run):
    command, report, registration = snippets_under("Add a command")
    Path("unwash/commands/baseline.py").write_text(command)
    Path("unwash/reports/baseline.py").write_text(report)
    assert registration.count("\n") == 1
    insert_before("unwash/commands/__init__.py", '    Command(\n        "inspect"', f"    {registration.strip()},\n")
    baseline = ["-m", "unwash", "baseline", "loans.csv", *ROLES, "--quiet"]
    verify = ["-m", "unwash", "verify", "out", "loans.csv"]

    assert "baseline" in run("-m", "unwash", "--help")
    headline = run(*baseline, "--out", "out").splitlines()[0]
    assert re.fullmatch(r"The honest explainer misses \d+ rows\.", headline)
    assert f"<h1>{headline}</h1>" in Path("out/report.html").read_text()
    content = json.loads(run(*baseline, "--json"))
    assert content == json.loads(Path("out/result.json").read_text())
    assert content["misses"] == round(400 * (1 - content["honest"]["fidelity"]))
    call = "unwash.baseline('loans.csv', 'approved', sensitive_features='sex')"
    assert run("-c", f"import unwash; print({call} == unwash.load_result('out'))").startswith("True")

    assert "Verified" in run(*verify)
    Path("out/report.html").write_text("It misses none.")
    assert "report.html does not say" in run(*verify, status=1)
    Path("out/result.json").write_text(json.dumps(content | {"misses": 0}))
    assert "misses is given as 0" in run(*verify, status=1)
