"""Run every command and snippet that the README and the docs print, and look at what comes out."""

import json
import os
import pkgutil
import re
import signal
import socket
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

import unwash
from tests.helpers import ROLES, ROOT, cli, cli_json, loans, survey
from unwash.commands import COMMANDS as REGISTERED
from unwash.datasets import catalogue

FILES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page.read_text() for page in FILES]
FENCED = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)
INLINE = re.compile(r"`((?:unwash|python|make|pip|dask) [^`]+|\.ci/run)`")
BLOCKS = [(language, code) for page in PAGES for language, code in FENCED.findall(page)]
COMMANDS = {code for language, code in BLOCKS if language == "sh"}
COMMANDS |= {command for page in PAGES for command in INLINE.findall(FENCED.sub("", page))}

# The share of runs that pass on the suing set comes first, or after three columns if there are held-out rows.
PASSES = r"( +\S+){0,3} +100\b"
RANKED = rf"(?=.*mine\.py:attack{PASSES})(?=.*single{PASSES})(?=.*uninformed-tree)"
# What the output must match, by the words with which the command or the block of commands starts.
EXPECTED = {
    "make demo": r'(?s)hides 69% of.*Wrote result\.json.* to out/demo.*is misleading.*-m "not slow".*-m sphinx',
    "make docs": r"-m sphinx .*--fail-on-warning .* docs build/docs",
    "# The verdict is": r"(?s)^The explainer is misleading\..*What to ask of the vendor.*\nVerified: every",
    "unwash audit": r"(?s)^The (audit of the )?explainer .*What to ask of the vendor.*The five checks",
    "unwash calibrate": r"(?s)rows needed.*\nrates .*\njoint .*\nviolation +0\.\d+ +\S+ +\d+% +(yes|no).*report\.html",
    "python -m benchmarks.calibration": r"recommended on 1 task",
    "make test": r'-m pytest .*-m "not slow"$',
    "make test-slow": r"-m pytest .*-m slow$",
    "make test-oldest": r"(?s)lowest-direct.*-oldest/bin/python -m pytest",
    "make test-newest": r"(?s)uv venv .*-newest\n.*--upgrade.*-newest/bin/python -m pytest",
    "make lint": r"(?s)ruff check.*mypy",
    "make paper-quick": r"(?s)claims\.txt to out/paper-quick.*--authors-dir \"authors\" --out out/paper",
    ".ci/run": r'(?s)(?=.*ruff check)(?=.*lowest-direct)(?=.*--upgrade)(?=.*sphinx).*"libraries".*"not slow".*-m slow',
    "pip install .": r"(?s)Would install unwash-.*is misleading.* 4\.2 points, and so hides 82% of.*synthetic lending",
    "# How fair can": r"(?s)Gaps that pass.*passes with a gap of 0\.\d{4}, which hides.*to ranges",
    "unwash inspect": r"(?s)400 rows kept.*ratio +feature +number",
    "python -m benchmarks.logistic_proofs": r"(?s)min_fidelity +high +0\.0.*low +0\.0",
    "unwash --help": "(?s)" + ".*".join(f" {command.name} " for command in REGISTERED),
    "unwash range": r"(?s)Gaps that pass.*\n0\.05 +-?0\.\d{4} to 0\.\d{4}.*passes with a gap of 0\.\d{4}, which hides",
    "unwash robustness": r"(?s)^Verdict: (evadable|robust|undecided)\b.*\nAdvice\n.*report\.html.*unwash verify",
    "unwash verify": r"\nVerified: every model",
    "unwash verify audit loans.csv | head": r"^Unchecked: settings [^\n]*\n$",
    "unwash report": r"^Wrote fresh\.html\. It says what result\.json says",
    "unwash detect": r"(?s)score \(rates\) +0\.\d{4}.*\nThe explainer (hides|overstates|shows|reverses)",
    "unwash explain loans.csv": r"(?s)This (tree|logistic model) shows the gap to within 2%.*The best of each kind",
    "unwash explain": r"(?s)This logistic model shows the gap to within 2%.*predict 1 if this sum",
    "python -m benchmarks.explain": r"(?s)optimal in 1 of the 1.*aware in 1 of 1.*flagged.*the like-for-like estimate",
    "python -m benchmarks.audit": r"(?s)depth 6 +2 +500.*hide over a tenth.*error difference.*fits",
    "unwash explore": r"(?s)^For .* of the rows, some model .*How far each weight can move.*people\.csv",
    "unwash explore loans.csv": r"(?s)^For .* of the rows, some model .*The detector .* the ambiguity.*people\.csv",
    "python -m benchmarks.explore": r"(?s)--peer-python.*shrinks at least.*with 0 rows open",
    "unwash alternatives": r"(?s)less discriminatory alternative.*no legal finding.*What was compared",
    "python -m benchmarks.alternatives": r"(?s)lead on fairlearn.*found in \d of 1.*contradicts 0 of 4",
    "unwash fairwash": r"within a gap of 0\.05 has fidelity 0\.\d",
    "unwash predict": r"^prediction\n([01]\n){400}$",
    "unwash bench --list": r"uninformed-tree",
    "unwash bench [FILE]": r"single +100",
    "unwash bench loans.csv": rf"(?s){RANKED}.*Wrote runs{RANKED}",
    "unwash bench --datasets": rf"(?s)held-out hidden.*single{PASSES}",
    "dask scheduler": rf"(?s)held-out hidden.*single{PASSES}",
    "python -m benchmarks.measures": r"(?s)parity +plain +0\.9.*impact-ratio +rates +0\.\d",
    "python -m benchmarks.durable": r"(?s)rates at 0\.05 +0\.05 .* True.*expected_hidden",
    "python mine.py": r"(?s)kind +rank +strategy.*\n\d +\S+ +\d +attack ",
    "python -m benchmarks.enumeration": r"scorecard, small: optimal in 1 of 1",
    "python -m benchmarks.trees": r"(?s)\| ours \| 0\.8.*CART 0\.9",
    "python -m benchmarks.verdicts": r"(?s)logistic +robust.*default +evadable",
    "python -m benchmarks.commands": r"\| 300 / 10 / 2 \| [\d.]+ \([\d.]+\) \|",
    "python -m benchmarks.grid": r"Wrote 4 tasks to .*grid-dark",
    "python -m benchmarks.own_detectors": r"(?s)adaboost +0\.4.*yes or no differs from smooth by at most 0\.0[0-2]",
    "python -m benchmarks.exact": r"\d of 2 solved",
    "python -m benchmarks.false_alarms": r"(?s)\| 2, equal errors \| 1,000 \| \d.*flagged there.*\| 300 \| 9",
    "python -m benchmarks.reading": r"\d\.\d+ times pandas",
    "python -m benchmarks.referee": r"compas: [\d.]+ s a run",
    "python -m benchmarks.tightness": r"min_fidelity +all +\d",
    "python benchmarks/speed.py": r"compas, (adaboost|forest): one fit is",
}
NEEDS_REFERENCE = r"benchmarks\W(?!reading|enumeration|commands)|paper|unwash bench --(?!list)"
INSTALLED = " ".join(f"-o {sys.prefix}/.{extra}" for extra in ("base", "dev", "docs", "xgboost"))
MAKE = f"make -f {ROOT}/Makefile VENV={sys.prefix} {INSTALLED}"
REWRITES = {
    # Placeholders.
    r"^unwash (range|inspect|explain|explore)$": r"unwash \1 FILE",
    "^unwash predict$": "unwash predict MODEL FILE",
    "^unwash report$": "unwash report DIR --out FILE",
    "DIR --out FILE": "audit --out fresh.html",
    r"\[?FILE\]?(?<!MODEL FILE)(?<!DIR FILE)": f"loans.csv {' '.join(ROLES)}",
    "MODEL FILE": "model.json loans.csv",
    "DIR FILE": "audit loans.csv",
    "--outcome COL": "--outcome repaid",
    r"\bCOL\b": "outcome",
    r"\b[DE]$": "0.05",
    # What would install packages, run these very tests or take an hour is only shown, by make's and pip's dry runs.
    r"^\.ci/run": f"bash -n {ROOT}/.ci/run\n" + "\n".join(re.findall("^make .*", (ROOT / ".ci/run").read_text(), re.M)),
    # So is the build of the site, which test_site.py runs.
    r"^make (test|lint|docs|paper )": r"make -n \1",
    r"^make ": f"{MAKE} ",
    r"^pip install \.": f"pip install --dry-run --no-deps --no-build-isolation --force-reinstall {ROOT}",
    # Measurements, at a smaller size.
    r"^python benchmarks/": f"python {ROOT}/benchmarks/",
    r"^(python .*benchmarks.*)": r"\1 --quick",
    "--datasets all --black-boxes all --seeds 0,1,2": "--datasets compas --black-boxes forest --seeds 0",
    r"^(unwash bench (--datasets|loans).*)": r"\1 --explainer logistic,tree",
    r"^(unwash bench --s.*)": r"\1 --black-boxes adaboost --seeds 0 --deltas 0.05 --explainer logistic,tree",
    r"((--scheduler|--datasets) .*),tree": r"\1",
    r"^(unwash bench loans.csv --decision approved --sensitive sex) --explainer.*": r"\1 --strategy single",
    r"^(unwash (bench loans|range .*--explainer).*)": r"\1 --deltas 0.05",
    "--deltas 0.01,0.05": "--deltas 0.05",
}


def start_of(command):
    return max((start for start in EXPECTED if command.startswith(start)), key=len, default=None)


def snippets(language):
    return [code for kind, code in BLOCKS if kind == language]


def shell(script):
    """The output of a script. What it leaves in the background ends with it."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MARKED"))}
    with Path("stdout.txt").open("w") as output, Path("stderr.txt").open("w") as errors:
        process = subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", script],
            env=environment | {"PATH": path, "PYTHONPATH": str(ROOT)},
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
        try:
            assert process.wait() == 0, Path("stderr.txt").read_text()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return Path("stdout.txt").read_text()


def test_no_check_is_met_by_its_own_command_or_by_the_help():
    useless = "\n".join([*COMMANDS, cli("range", "--help").stdout, cli("robustness", "--help").stdout])
    assert [start for start, pattern in EXPECTED.items() if re.search(pattern, useless)] == []


def test_no_snippet_goes_without_a_check():
    assert {language for language, _ in BLOCKS} == {"sh", "python", "json", "toml", "console", "pycon", "text"}
    assert {start_of(command) for command in COMMANDS} == EXPECTED.keys()
    assert [len(snippets(language)) for language in ("python", "json", "toml", "text")] == [11, 3, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize("command", sorted(COMMANDS), ids=lambda command: command.splitlines()[0][:60])
def test_a_command_does_what_the_docs_say(command, request, monkeypatch):
    table = loans().assign(outcome=lambda table: table["income"] > 4e4)
    if "unwash alternatives" in command:
        table = survey()[[*loans(12), "repaid"]]
    (table.assign(vendor=table["ratio"] < 0.5) if "vendor" in command else table).to_csv("loans.csv", index=False)
    Path("mine.py").write_text(next(code for code in snippets("python") if "def attack" in code))
    if command.startswith(("unwash verify", "unwash predict", "unwash report")):
        result = unwash.robustness("loans.csv", "approved", sensitive_features="sex", delta=0.05, holdout="loans.csv")
        result.save("audit")
        result.honest.model.save("model.json")
    if re.search(NEEDS_REFERENCE, command, re.M):
        raw = request.getfixturevalue("reference") / "data/raw"
        Path("raw").symlink_to(raw)
        read_raw = catalogue.read_raw
        monkeypatch.setattr(catalogue, "read_raw", lambda file, _: read_raw(file, raw))
        unwash.datasets.load("compas")  # fills the cache, so that nothing is downloaded
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        script = command.replace("8786", str(free.getsockname()[1])).replace("unseen.csv", "loans.csv")
    for pattern, replacement in REWRITES.items():
        script = re.sub(pattern, replacement, script, flags=re.M)
    output = shell(script)
    assert re.search(EXPECTED[start_of(command)], output), output
    assert not re.search("^(Traceback|Error:)", Path("stderr.txt").read_text(), re.M)
    if command == "python mine.py":
        assert set(pd.read_csv("my-bench/runs.csv").query("strategy == 'attack'")["status"]) == {"passed"}


def test_the_python_example_saves_a_result_that_verifies():
    (code,) = [code for code in snippets("python") if "unwash.gap_range" in code]
    Path("example.py").write_text(code)
    shell("python example.py")
    assert [(cell.delta, cell.status) for cell in unwash.load_result("audit").cells] == [
        (0.01, "feasible"),
        (0.05, "feasible"),
    ]


def test_the_recipes_are_the_toys_that_are_tested():
    # test_extending.py runs those for an option and a command, and test_linear_goals.py that for a goal.
    recipes = [code for code in snippets("python") if not re.search(r"unwash|option\(|optimise\(", code)]
    assert len(recipes) == 4 and all(code in (ROOT / "tests/toys.py").read_text() for code in recipes)


def test_the_map_names_what_is_there():
    page = (ROOT / "docs/development.md").read_text()
    names = re.findall(r"`((?:detect|rashomon|adversary|unwash)(?:\.\w+){2,})`", page)
    paths = re.findall(r"\b(?:detect|rashomon|adversary|unwash|tests)/[\w/]+(?:\.pyi?)?", page)
    assert len(names) > 12 and all(callable(pkgutil.resolve_name(name)) for name in names)
    assert len(paths) > 30 and [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", FILES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", FENCED.sub("", page.read_text())):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", FENCED.sub("", target.read_text()), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_json_examples_have_the_shapes_that_are_saved(loans_csv):
    cell, certificate, model = map(json.loads, snippets("json"))
    (saved,) = cli_json("range", loans_csv, *ROLES, "--deltas", 0.05)["cells"]
    assert cell.keys() == saved.keys() and cell["proved"].keys() == saved["proved"].keys()
    low = saved["certificates"]["low"]
    assert certificate.keys() == low.keys() and certificate["kl"][0].keys() == low["kl"][0].keys()
    Path("model.json").write_text(json.dumps(model))
    rows = pd.DataFrame({"age": [75, 75, None], "work": ["Private", "State", "Private"]})
    assert unwash.load_model("model.json").predict(rows).tolist() == [1, 0, 0]


def test_the_entry_point_example_names_a_strategy(loans_csv, monkeypatch):
    ((group, points),) = tomllib.loads(*snippets("toml"))["project"]["entry-points"].items()
    ((name, target),) = points.items()
    module, function = target.split(":")
    files = {
        "plug-1.dist-info/METADATA": "Name: plug\nVersion: 1\n",
        "plug-1.dist-info/entry_points.txt": f"[{group}]\n{name} = {target}\n",
        f"{module.split('.')[0]}/__init__.py": "",
        f"{module.replace('.', '/')}.py": f"def {function}(task): return None",
    }
    for path, text in files.items():
        Path("site", path).parent.mkdir(parents=True, exist_ok=True)
        Path("site", path).write_text(text)
    monkeypatch.syspath_prepend("site")
    assert name in cli("bench", "--list").stdout
    (run,) = cli_json("bench", loans_csv, *ROLES, "--deltas", 0.1, "--jobs", 1, "--strategy", name)["runs"]
    assert (run["strategy"], run["status"]) == (name, "not-found")
