"""The numbers behind the three figures, for one data set, black box and seed."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

import unwash
from adversary.audit.fairwashing import most_faithful
from benchmarks.common import quiet, read_audit_table
from detect.counts import confusion
from detect.detectors import DETECTORS
from detect.theorem import split_violation
from rashomon.problem.scored import Scored
from rashomon.search.stages import Search, SearchOptions
from unwash.options.groups import DEFAULT_DELTAS

# The shares of the black box's gap that the uninformed explainers must hide. 0 stands for the honest explainer.
SHARES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.95)
TOLERANCES = (0.0, 0.025, 0.05, 0.075, 0.1)
NO_LIMIT = 1000.0
DIVERGENCES = ("joint", "rates")


def on_our_split(data_dir: Path | None, dataset: str, black_box: str, seed: int) -> dict[str, pd.DataFrame]:
    quiet()
    split = unwash.datasets.split(dataset, black_box, seed=seed, data_dir=data_dir)
    # As in the authors' code, these explainers see the sensitive column, and those of Figure 3 do not.
    audit = read_audit_table(split.suing, split.decision, split.sensitive, reference=split.reference, aware=True)
    suing = audit.suing
    scores = []
    tables = []
    for kind, share, scored in _explainers(Search(audit.suing, SearchOptions(seed))):
        row: dict[str, Any] = {"explainer": kind, "share": share}
        if share in (0, SHARES[-1]) and kind == "logistic":
            tables += [row | asdict(table) for table in suing.examine(scored.counts).confusion]
        row |= {"gap": scored.figures.spread, "fidelity": scored.figures.fidelity, "black_box_gap": suing.black_box.gap}
        row |= {
            name: float(DETECTORS[name](suing.detector.reference).score(confusion(scored.counts)))
            for name in DIVERGENCES
        }
        scores.append(row | asdict(split_violation(confusion(scored.counts))))

    ranges = []
    for divergence in DIVERGENCES:
        result = unwash.gap_range(
            split.suing,
            split.decision,
            sensitive_features=split.sensitive,
            reference=split.reference,
            detector=divergence,
            deltas=[*DEFAULT_DELTAS, NO_LIMIT],
            tolerance=TOLERANCES,
            seed=seed,
        )
        frame = result.to_frame().drop(columns="max_log_loss").assign(divergence=divergence, honest_kl=result.honest.kl)
        ranges.append(frame.assign(tolerance=(result.honest.fidelity - frame["min_fidelity"]).round(3)))
    return {"figure1": pd.DataFrame(tables), "figure2": pd.DataFrame(scores), "figure3": pd.concat(ranges)}


def _explainers(search: Search) -> Iterator[tuple[str, float, Scored]]:
    suing = search.suing
    for kind in ("logistic", "tree"):
        honest = search.of_kind(kind).findings.honest
        washed = most_faithful(search, [kind], [(1 - share) * suing.black_box.gap for share in SHARES])
        yield from ((kind, share, scored) for share, scored in zip((0, *SHARES), (honest, *washed), strict=True))
