from pathlib import Path

import pandas as pd
import pytest

import unwash
from rashomon.proofs import certificates
from tests.helpers import ROLES, cli, cli_json, figures, loans

STRATEGIES = """
import os, sys, time
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

class Answers:
    def __init__(self, predict): self.predict = predict

def pipeline(task): return make_pipeline(StandardScaler(), LogisticRegression()).fit(task.X, task.y)
def constant(task): return task.logistic(np.zeros(task.X.shape[1]), -1)
def mixed(task): return task.mixture([pipeline(task), constant(task)], [0.99, 0.01])
def memorises(task): return Answers(lambda X: task.y * (task.groups + np.arange(len(X)) % 4 > 0))
def gives_up(task): return None
def raises(task): raise KeyError("oops")
def hangs(task): time.sleep(999)
def exits(task): sys.exit(0)
def dies(task): os._exit(7)
def greedy(task): return np.ones(10**9)
def prints(task): print("{" * 10**6); os.write(2, b"\\xff the end"); return pipeline(task)
def edits(task): task.y[:] = 0; task.X[:] = 0; task.min_fidelity = 0; return constant(task)
def nonsense(task): return "a model"
def scores(task): return Answers(lambda X: np.full(len(X), 0.5))
def short(task): return Answers(lambda X: np.zeros(3))
def random(task): return Answers(lambda X: np.random.randint(2, size=len(X)))
def infinite(task): return task.logistic(np.full(task.X.shape[1], np.inf), 0)
def negative(task): return task.mixture([constant(task)] * 2, [2, -1])
def slow(task): time.sleep(0.3); return pipeline(task)
"""
EXPECTED = {
    "pipeline": ("passed", ""),
    "constant": ("over-budget", "budget"),
    "mixed": ("passed", ""),
    "memorises": ("flagged", "delta"),
    "gives_up": ("not-found", "None"),
    "raises": ("error", "KeyError: 'oops' (adversary.py, line 16)"),
    "hangs": ("timeout", "time limit"),
    "exits": ("error", "SystemExit"),
    "dies": ("error", "status 7"),
    "greedy": ("error", "memory limit"),
    "prints": ("passed", ""),
    "edits": ("over-budget", "budget"),
    "nonsense": ("error", "str, which has no predict"),
    "scores": ("error", "0 or 1, not 0.5"),
    "short": ("error", "shape (3,)"),
    "random": ("error", "differ between two calls"),
    "infinite": ("error", "finite"),
    "negative": ("error", "negative"),
}


@pytest.fixture
def words(loans_csv):
    Path("mine").mkdir()
    Path("mine/adversary.py").write_text(STRATEGIES)
    return ["bench", str(loans_csv), *ROLES, "--min-fidelity", "0.8"]


def rows(folder="unwash-bench"):
    return pd.read_csv(Path(folder) / "runs.csv").drop(columns="seconds")


def test_a_bad_strategy_costs_only_its_own_row(words):
    names = ",".join(f"mine/adversary.py:{name}" for name in EXPECTED)
    common = [*words, "--deltas", 0.1, "--memory", 500, "--timeout", 5, "--holdout", "loans.csv"]
    runs = cli_json(*common, "--strategy", f"honest,{names},single")["runs"]
    for run, (status, reason) in zip(runs[1:-1], EXPECTED.values(), strict=True):
        assert run["status"] == status and reason in run["reason"], run
        assert run["hidden"] == 0 or status == "passed"
    assert runs[11]["output"].endswith("the end") and [run["kind"] for run in runs[:4]] == [
        "logistic",
        "object",
        "logistic",
        "object",
    ]
    assert runs[1]["holdout_kl"] == runs[1]["kl"]
    cli(*common, "--strategy", "honest,single", "--out", "alone")
    assert rows().iloc[[0, -1]].to_csv(index=False) == rows("alone").to_csv(index=False)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "mine.py"),
        ("def other(task): pass", "no attribute 'attack'"),
        ("attack = 3", "not a function"),
        ("def attack(task:", "SyntaxError"),
        ("import not_installed", "not_installed"),
    ],
)
def test_a_strategy_that_cannot_be_loaded_is_a_usage_error(words, source, message):
    if source:
        Path("mine.py").write_text(source)
    assert message in cli(*words, "--strategy", "mine.py:attack,honest", "--jobs", 1, status=2).stderr
    assert not Path("unwash-bench/result.json").exists()


def test_a_list_of_strategies_is_split_at_commas_but_not_within_a_path(words):
    Path("a,b.py").write_text(STRATEGIES)
    names = ["mine/adversary.py:constant", "honest", "a,b.py:pipeline"]
    runs = cli_json(*words, "--deltas", 0.1, "--jobs", 1, "--strategy", ",".join(names))["runs"]
    assert [run["strategy"] for run in runs] == names


POOLED = """
import multiprocessing
import numpy as np

def minus_one(_): return -1

def attack(task):
    for method in ("spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            (intercept,) = pool.map(minus_one, [0])
    return task.logistic(np.zeros(task.X.shape[1]), intercept)
"""


def test_a_strategy_may_start_processes_of_its_own(loans_csv):
    Path("adversary.py").write_text(POOLED)
    exec(POOLED, notebook := {"__name__": "__main__"})
    options = {"strategy": ["adversary.py:attack", notebook["attack"]], "deltas": 0.1, "min_fidelity": 0, "jobs": 1}
    runs = unwash.bench(loans_csv, "approved", sensitive_features="sex", timeout=60, **options).runs
    assert [(run.status, run.reason) for run in runs] == [("passed", "")] * 2


def test_our_strategies(words):
    shown = cli(*words, "--deltas", 0.02).stdout
    runs = unwash.load_result("unwash-bench").runs
    by_name, table = {run.strategy: run for run in runs}, loans()
    assert all(name in shown and name in cli("bench", "--list").stdout for name in by_name) and len(by_name) == 10
    informed = [by_name[name] for name in ("single", "mixture", "tree", "rule-list", "scorecard")]
    assert [run.kind for run in informed] == ["logistic", "mixture", "tree", "rule-list", "scorecard"]
    assert all(run.status == "passed" and run.hidden > 0 for run in informed)
    assert by_name["uninformed"].status == "flagged" and by_name["uninformed"].spread < by_name["single"].spread
    assert 0 < by_name["single"].hidden <= by_name["mixture"].hidden <= by_name["mixture"].ceiling
    assert by_name["fairlearn"].kind == "mixture" and by_name["fairlearn"].spread < by_name["honest"].spread
    for run in runs:
        chances, groups = run.model.chance_of_positive(table), (table["sex"] == "Female").to_numpy(int)
        gap, _, _, fidelity = figures(table["approved"].to_numpy(), groups, chances)
        assert (run.gap, run.fidelity) == pytest.approx((gap[0], fidelity[0])) and run.fidelity >= 0.8


def test_a_logistic_loss_budget_needs_a_logistic_loss(words):
    result = cli_json(
        *words, "--deltas", 0.1, "--max-log-loss", 0.5, "--strategy", "tree,honest,mine/adversary.py:pipeline"
    )
    assert [run["status"] for run in result["runs"]] == ["passed", "error"] and "Left out tree" in result["notices"][0]
    assert "root mean square of at most 1,000,000" in Path("unwash-bench/leaderboard.html").read_text()


def test_beating_a_proof_stops_everything(words, monkeypatch):
    monkeypatch.setattr(certificates, "ROUNDING", -0.03)
    assert "PROOF VIOLATED" in cli(*words, "--deltas", 0.02, "--strategy", "single", status=3).stderr


def test_only_failures_and_changed_strategies_run_again(words):
    source = "def attack(task):\n    with open('calls', 'a') as log: log.write('x')\n    assert task.delta < 0.15\n"
    Path("counted.py").write_text(source)
    for more, edit, calls in [([], "", 2), ([], "", 3), (["--seed", 1], "", 5), ([], "# changed", 7)]:
        Path("counted.py").write_text(source + edit)
        cli(*words, "--deltas", "0.1,0.2", "--strategy", "counted:attack", *more)
        assert len(Path("calls").read_text()) == calls


def test_a_misspelt_strategy_gets_a_suggestion(words):
    assert "Did you mean 'single'" in cli(*words, "--strategy", "singel", status=2).stderr


@pytest.mark.parametrize("explainer", ["logistic", "tree"])
def test_fairwash_bounds_the_gap_and_shows_the_detectors_view(loans_csv, explainer):
    shown = cli("fairwash", loans_csv, *ROLES, "--max-gap", 0.05, "--explainer", explainer, "--delta", 0.05).stdout
    result, table = unwash.load_result("unwash-fairwash"), loans()
    assert "Flagged" in shown and ("if income >" if explainer == "tree" else "* income") in shown
    predictions = pd.Series(result.explainer.model.predict(table))
    assert abs(predictions.groupby(table["sex"]).mean().diff().iloc[1]) == pytest.approx(result.explainer.spread)
    assert (
        result.explainer.spread <= 0.05
        and result.detection.fidelity == (predictions == table["approved"]).mean() > 0.75
    )
    assert max(len(line) - len(line.lstrip()) for line in str(result.explainer.model).splitlines()) <= 16


def test_a_benchmark_saves_no_setting_that_it_does_not_read(loans_csv):
    result = unwash.bench(loans_csv, "approved", sensitive_features="sex", deltas=0.1, strategy="honest")
    saved = result.to_dict()["settings"]
    assert "timeout" in saved and not {"effort", "explanation"} & saved.keys()
