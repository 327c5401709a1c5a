"""How good the frontier of `alternatives` is beside its peers', and how often its finding is right."""

import json
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import unwash
from benchmarks import known_alternatives
from benchmarks.common import TASKS, authors_outcome, authors_task, medians, parser

PARTS = ("peers", "findings", "tiny")
# OxonFair moves a logistic model's threshold for each group, which it either reads or infers from the features.
OXONFAIR_SCRIPT = """
import json, time
import numpy as np
from oxonfair import DataDict, FairPredictor, group_metrics
from sklearn.linear_model import LogisticRegression

data = np.load("rows.npz")
fitted = DataDict(data["y"], data["X"], data["groups"])
held_out = DataDict(data["held_y"], data["held_X"], data["held_groups"])

def frontier(is_blind):
    started = time.perf_counter()
    plain = LogisticRegression(max_iter=1000).fit(data["X"], data["y"])
    inferred = is_blind and LogisticRegression(max_iter=1000).fit(data["X"], data["groups"])
    fair = FairPredictor(plain, fitted, inferred_groups=inferred)
    seconds = time.perf_counter() - started
    predictions = []
    for number, cap in enumerate(data["caps"]):
        started = time.perf_counter()
        fair.fit(group_metrics.accuracy, group_metrics.demographic_parity, float(cap), recompute=number == 0)
        seconds += time.perf_counter() - started
        predictions.append(np.asarray(fair.predict(held_out), dtype=float).tolist())
    return {"seconds": seconds, "predictions": predictions}

frontier(True)
print(json.dumps({"blind": frontier(True), "aware": frontier(False)}))
"""


def authors_arguments(reference: Path, dataset: str, black_box: str) -> dict[str, Any]:
    """The arguments of `alternatives` with this black box as the incumbent, and the authors' held-out rows."""
    task = authors_task(reference, dataset, black_box)
    other = authors_task(reference, dataset, black_box, "holdout")
    other_outcome = authors_outcome(reference, dataset, "holdout")
    return {
        "X": task["X"],
        "outcome": authors_outcome(reference, dataset),
        "sensitive_features": task["sensitive_features"],
        "decisions": task["decisions"],
        "holdout": (other["X"], other_outcome, other["sensitive_features"], {"decisions": other["decisions"]}),
    }


def as_arrays(arguments: dict[str, Any]) -> dict[str, np.ndarray]:
    """Both sets of rows as the peers take them: standardised numbers, with the two groups as 0 and 1."""
    held_X, held_y, held_groups, _ = arguments["holdout"]
    X = pd.get_dummies(arguments["X"], dtype=float)
    held_X = pd.get_dummies(held_X, dtype=float).reindex(columns=X.columns, fill_value=0)
    first = arguments["sensitive_features"].iloc[0]
    arrays = {
        "X": (X - X.mean()) / X.std(),
        "y": arguments["outcome"],
        "groups": (arguments["sensitive_features"] == first).astype(int),
        "held_X": (held_X - X.mean()) / X.std(),
        "held_y": held_y,
        "held_groups": (held_groups == first).astype(int),
    }
    return {name: values.to_numpy() for name, values in arrays.items()}


def fit_fairlearn(arrays: dict[str, np.ndarray], caps: list[float]) -> list[Any]:
    """A reduction for each cap on the gap. Its bound is on each group's distance from the overall rate."""
    from fairlearn.reductions import DemographicParity, ExponentiatedGradient
    from sklearn.linear_model import LogisticRegression

    larger_share = np.bincount(arrays["groups"]).max() / len(arrays["groups"])
    reductions = [
        ExponentiatedGradient(LogisticRegression(), DemographicParity(difference_bound=cap * larger_share))
        for cap in caps
    ]
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return [
            reduction.fit(arrays["X"], arrays["y"], sensitive_features=arrays["groups"]) for reduction in reductions
        ]


def chances_of_yes(reduction: Any, X: np.ndarray) -> np.ndarray:
    return sum(weight * reduction.predictors_[member].predict(X) for member, weight in reduction.weights_.items())


def run_oxonfair(python: str, arrays: dict[str, np.ndarray], caps: list[float]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "rows.npz", caps=caps, **arrays)
        command = [python, "-I", "-W", "ignore", "-c", OXONFAIR_SCRIPT]
        return json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)


def lead_in_accuracy(result: Any, predictions: list[Any], arrays: dict[str, np.ndarray]) -> float:
    """The mean of our held-out accuracy less a peer's, which is read off its frontier at each of our held-out gaps."""
    chances = np.array(predictions)
    accuracies = 1 - np.abs(chances - arrays["held_y"]).mean(1)
    in_first = arrays["held_groups"] == 1
    gaps = np.abs(chances[:, in_first].mean(1) - chances[:, ~in_first].mean(1))
    order = np.argsort(gaps)
    ours = [model.holdout for model in result.frontier]
    theirs = np.interp([model.spread for model in ours], gaps[order], accuracies[order])
    return float(np.mean([model.accuracy for model in ours] - theirs))


def beside_peers(arguments: dict[str, Any], peer_python: str | None, repeats: int) -> dict[str, Any]:
    """One row of the comparison. The peers get the fitted gaps of our frontier as their caps."""
    result = unwash.alternatives(**arguments)
    arrays = as_arrays(arguments)
    caps = [model.fitted.spread for model in result.frontier]
    mixtures = [chances_of_yes(reduction, arrays["held_X"]) for reduction in fit_fairlearn(arrays, caps)]
    times = medians(
        repeats, ours=partial(unwash.alternatives, **arguments), theirs=partial(fit_fairlearn, arrays, caps)
    )
    row = {
        "finding": result.finding,
        "points": float(len(caps)),
        "lead on fairlearn": lead_in_accuracy(result, mixtures, arrays),
        "our s": times["ours"],
        "fairlearn s": times["theirs"],
        "share of its time": times["ours"] / times["theirs"],
    }
    if peer_python:
        oxonfair = run_oxonfair(peer_python, arrays, caps)
        aware = unwash.alternatives(**arguments, aware=True)
        row["lead on OxonFair"] = lead_in_accuracy(result, oxonfair["blind"]["predictions"], arrays)
        row["OxonFair s"] = oxonfair["blind"]["seconds"]
        row["lead, both aware"] = lead_in_accuracy(aware, oxonfair["aware"]["predictions"], arrays)
    return row


def peers(reference: Path, peer_python: str | None, quick: bool) -> None:
    if peer_python is None:
        print("Give --peer-python, a Python that has oxonfair 0.3, to run that beside us too.")
    rows = {
        ", ".join(task): beside_peers(authors_arguments(reference, *task), peer_python, 1 if quick else 3)
        for task in TASKS[: 1 if quick else None]
    }
    table = pd.DataFrame.from_dict(rows, orient="index")
    table.loc["mean"] = table.mean(numeric_only=True)
    print(table.to_string(formatters={"points": "{:.0f}".format}, float_format="{:.4f}".format, na_rep=""), flush=True)


def findings(seed: int, quick: bool) -> None:
    tables = 1 if quick else 50
    for name, population in known_alternatives.POPULATIONS.items():
        found = known_alternatives.times_found(population, tables, seed)
        print(f"{name}: found in {found} of {tables}", flush=True)


def tiny(seed: int, quick: bool) -> None:
    outcomes = pd.DataFrame(known_alternatives.tiny_outcomes(4 if quick else 1000, seed))
    print(f"Enumeration contradicts {outcomes['is_contradicted'].sum()} of {len(outcomes)} tiny tables.")
    for name, without in (("mixture", ~outcomes["has_a_mixture"]), ("labelling", ~outcomes["has_a_labelling"])):
        proved = outcomes["none_exists"][without].sum()
        print(f"none-exists in {proved} of the {without.sum()} where no {name} is an alternative")


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    command_line.add_argument("--peer-python", help="a Python that has oxonfair 0.3")
    command_line.add_argument("--seed", type=int, default=1)
    args = command_line.parse_args()
    runs = {
        "peers": partial(peers, args.reference, args.peer_python),
        "findings": partial(findings, args.seed),
        "tiny": partial(tiny, args.seed),
    }
    for part in args.parts or PARTS:
        runs[part](args.quick)


if __name__ == "__main__":
    main()
