"""Run the published solver on the authors' suing sets, and set its answers beside ours."""

import math
from pathlib import Path

import pandas as pd

import unwash
from benchmarks.common import authors_task, quiet, read_audit_table
from benchmarks.paper.published_solver import PublishedSolver, disagreements
from rashomon.problem.distinct_rows import merge_rows
from rashomon.problem.whitening import whiten
from rashomon.threads import one_thread
from unwash.datasets.catalogue import CATALOGUE

TABLE = Path("reference") / "published_figure3.csv"


def rerun(reference: Path, dataset: str, black_box: str) -> pd.DataFrame:
    """The published rows of one task, with what our port gives and what its decisions really score."""
    rows = pd.read_csv(reference / TABLE).query("dataset == @dataset and black_box == @black_box")
    task = authors_task(reference, dataset, black_box)
    suing = read_audit_table(**task, detector="joint").suing
    count = len(suing.y)
    majority = suing.groups == suing.detector.reference
    answers = []
    with one_thread():
        whitened = whiten(merge_rows(suing))
        lowest = PublishedSolver(whitened, ~majority, math.sqrt(count) / 2)
        highest = PublishedSolver(whitened, majority, math.sqrt(count))
        for row in rows.itertuples():
            wrong = disagreements(row.loss, count)
            low = lowest.run(wrong, row.kl_constr)
            high = highest.run(wrong, row.kl_constr)
            answer = {
                "min_fidelity": (count - wrong) / count,
                "joint_floor": suing.detector.floors(suing.sizes.sum(0)).max(),
            }
            for end, run, sign in (("min", low, 1), ("max", high, -1)):
                true = suing.figures(run.counts[None])
                answer |= {f"port_{end}_disp": sign * run.disparity, f"port_{end}_kl": run.kl}
                answer |= {f"port_{end}_feasible": run.feasible}
                answer |= {
                    f"true_{end}_gap": true.gap,
                    f"true_{end}_kl": true.score,
                    f"true_{end}_fidelity": true.fidelity,
                }
            answers.append(answer)
    return pd.concat([rows.reset_index(drop=True), pd.DataFrame(answers)], axis=1)


def on_authors_set(reference: Path, dataset: str, black_box: str) -> dict[str, pd.DataFrame]:
    quiet()
    task = authors_task(reference, dataset, black_box)
    published = rerun(reference, dataset, black_box)
    cells = {"deltas": published["kl_constr"].unique(), "min_fidelity": published["min_fidelity"].unique()}
    our_ranges = unwash.gap_range(**task, detector="joint", **cells).to_frame().drop(columns="max_log_loss")
    attacks = unwash.gap_range(**task, deltas=[0.025, 0.05]).to_frame()
    explainers = pd.read_csv(reference / "data" / "explainers" / f"{dataset}.csv")
    scores = [
        {"explainer": name, "divergence": divergence, "kl": detection.kl, "gap": detection.explainer_gap}
        for name in explainers.filter(like=f"{black_box}_washed")
        for divergence in ("joint", "rates")
        for detection in [
            unwash.fraud_detect(
                explainers[black_box],
                explainers[name],
                sensitive_features=explainers["group"],
                detector=divergence,
                reference=CATALOGUE[dataset].reference,
            )
        ]
    ]
    return {
        "published": published.merge(
            our_ranges.rename(columns={"delta": "kl_constr"}), on=["kl_constr", "min_fidelity"]
        ),
        "authors_attacks": attacks,
        "authors_explainers": pd.DataFrame(scores),
    }
