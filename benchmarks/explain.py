"""What a truthful explainer costs, how near its search comes to enumeration, and what the truthful standard gives."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import unwash
from adversary.audit.comparison_search import plain_explainers
from adversary.audit.truthful_search import find_truthful
from benchmarks.common import ROLES, TASKS, authors_task, medians, parser, read_audit_table, repeated_rows
from benchmarks.enumeration import SHAPES, counts_of, labellings, tiny_table
from benchmarks.speed import yardstick
from detect.bands import gap_bands
from detect.detectors.violation import ViolationTest
from rashomon import FAMILIES, Search, SearchOptions
from unwash.direct_use import compare_like_people

PARTS = ("tasks", "enumeration", "groups", "direct", "standard", "speed")
SIX_GROUPS = (2400, 1400, 600, 300, 120, 60)


class TinyOutcome(NamedTuple):
    """Truthful fidelities in rows, or minus infinity for none: the best of a kind and of any labelling, and ours."""

    best_of_kind: float
    best_of_all: float
    found: float
    proved: float


def tasks(reference: Path, seed: int, quick: bool) -> None:
    rows = []
    for (dataset, black_box), kind in product(TASKS[: 1 if quick else None], [*FAMILIES][: 1 if quick else None]):
        other_rows = authors_task(reference, dataset, black_box, "holdout")
        holdout = tuple(other_rows[role] for role in ROLES)
        task = authors_task(reference, dataset, black_box)
        result = unwash.explain(**task, explainer=kind, seed=seed, holdout=holdout)
        assert result.holdout is not None
        rows.append(
            {
                "kind": kind,
                "found": result.explainer is not None,
                "aware": result.aware,
                "cost": result.cost,
                "off": abs(result.best.hidden),
                "plain off": abs(result.plain.hidden),
                "held-out off": abs(result.holdout.hidden),
                "held-out plain off": abs(result.holdout.plain_hidden),
                "noise": result.holdout.noise,
                "held-out gain": result.holdout.fidelity - result.holdout.plain_fidelity,
            }
        )
    by_kind = pd.DataFrame(rows).groupby("kind", sort=False)
    print(by_kind.agg({"found": "sum", "aware": "sum", "cost": ["median", "max"], "off": "max"}).round(4).to_string())
    print(by_kind.mean().iloc[:, 4:].round(4).to_string())


def tiny_outcomes(kind: str, shape: str, cases: int, seed: int = 0) -> Iterator[TinyOutcome]:
    """Tables on a small grid with a gap beyond noise, on which every model of a kind can be listed."""
    levels, rows, limits = SHAPES[shape]
    point_count = int(np.prod(levels))
    every_labelling = np.array([*product((0.0, 1.0), repeat=point_count)]) if point_count <= 16 else None
    rng = np.random.default_rng(seed)
    while cases:
        suing = tiny_table(rng, shape, 2 + (cases % 4 == 0), ViolationTest(0), link=0.7)
        if suing is None or not (bands := gap_bands(suing.sampling, suing.sizes, 0.02)).is_beyond_noise.any():
            continue

        def best(models: np.ndarray | None, suing: Any = suing, bands: Any = bands) -> float:
            if models is None:
                return np.nan
            counts = counts_of(models, suing, levels)
            agreements = counts.sum((1, 2)).trace(axis1=1, axis2=2)
            return agreements[bands.distances(counts).max(-1) <= 1].max(initial=-np.inf)

        search = Search(suing, SearchOptions(size_limits=limits))
        evidence = find_truthful(search, plain_explainers(search, [kind]), bands)
        truthful = evidence.of_all_kinds.truthful
        yield TinyOutcome(
            best_of_kind=best(labellings(kind, levels, limits)),
            best_of_all=best(every_labelling),
            found=round(rows * truthful.figures.fidelity) if truthful else -np.inf,
            proved=-np.inf if evidence.proved_fidelity is None else round(rows * evidence.proved_fidelity, 6),
        )
        cases -= 1


def enumeration(seed: int, quick: bool) -> None:
    for kind, shape in product(FAMILIES, ["small"] if quick else SHAPES):
        table = pd.DataFrame(tiny_outcomes(kind, shape, 1 if quick else 100, seed))
        exists = table[table["best_of_kind"] > 0]
        line = (
            f"{kind}, {shape}: optimal in {(exists['found'] >= exists['best_of_kind']).sum()} of the {len(exists)} "
            f"that have a model; the proof is beaten in {(table['best_of_kind'] > table['proved']).sum()}"
        )
        if table["best_of_all"].notna().all():
            line += (
                f", and is the best labelling's in {(table['best_of_all'] == table['proved']).sum()} of {len(table)}"
            )
        print(line, flush=True)


def made_up_table(seed: int, sizes: tuple[int, ...], columns: int, penalty: float = 0.0) -> dict[str, Any]:
    """Groups that differ in their features, and a noisy, curved black box that may penalise the second directly."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(groups), columns)) + 0.4 * rng.normal(size=(len(sizes), columns))[groups]
    direction = rng.normal(size=columns)
    merit = X @ direction / np.linalg.norm(direction) + 0.4 * X[:, 0] * X[:, 1] - penalty * (groups == 1)
    decisions = merit + 0.25 * rng.normal(size=len(groups)) > 0.2
    return {
        "X": X.round(3),
        "decisions": decisions.astype(int),
        "sensitive_features": np.char.add("g", groups.astype(str)),
    }


def groups(seed: int, quick: bool) -> None:
    for kind, columns in product([*FAMILIES][: 1 if quick else None], (3, 8)):
        tables = [made_up_table(seed + number, SIX_GROUPS, columns) for number in range(1 if quick else 10)]
        costs = [unwash.explain(**table, explainer=kind).cost for table in tables]
        found = [cost for cost in costs if cost is not None]
        print(
            f"{kind}, {columns} columns: found in {len(found)} of {len(costs)}, median cost {np.median(found or 0):.4f}"
        )


def direct(seed: int, quick: bool) -> None:
    """How often the explainer is aware, with a direct penalty and without."""
    designs = [((2400, 1600), 2), ((2400, 1600), 20), ((240, 160), 8), (SIX_GROUPS, 8), ((24_000, 16_000), 20)]
    for (sizes, columns), penalty in product(designs[: 1 if quick else None], (0.0, 0.3)):
        count = 1 if quick else 20 if sum(sizes) > 10_000 else 100
        aware = 0
        for number in range(count):
            audit = read_audit_table(**made_up_table(seed + number, sizes, columns, penalty))
            aware += compare_like_people(audit, seed).gaps(0.02)[0].counts
        print(f"groups of {sizes}, {columns} columns, penalty {penalty}: aware in {aware} of {count}", flush=True)


def standard(reference: Path, seed: int, quick: bool) -> None:
    """Calibrate on one table, fit with `explain` on the same, and test on the other. Then on new halves of the two."""
    rows = []
    for (dataset, black_box), split in product(TASKS[: 1 if quick else None], range(1 if quick else 11)):
        parts = [authors_task(reference, dataset, black_box, part) for part in ("suing", "holdout")]
        if split:
            both = {role: pd.concat([part[role] for part in parts], ignore_index=True) for role in ROLES}
            order = np.random.RandomState(seed + split).permutation(len(both["X"]))
            parts = [{role: both[role].iloc[order[half::2]] for role in ROLES} for half in (0, 1)]
        fitted, tested = parts
        (trial,) = unwash.calibrate(**fitted, detector="violation", standard="truthful", seed=seed).detectors
        table = pd.concat([tested["X"], tested["sensitive_features"]], axis=1)
        for kind, explainer in unwash.explain(**fitted, explainer="logistic,tree", seed=seed).by_kind.items():
            predictions = explainer.model.predict(table)
            seen = unwash.fraud_detect(
                tested["decisions"], predictions, sensitive_features=tested["sensitive_features"], detector="violation"
            )
            where = {"split": "new halves" if split else "the authors'", "dataset": dataset, "kind": kind}
            rows.append(where | {"hidden_proved": trial.hidden_proved, "flagged": seen.score > trial.delta})
    frame = pd.DataFrame(rows)
    for keys in (["split"], ["split", "dataset"], ["split", "kind"]):
        print(frame.groupby(keys).agg({"hidden_proved": "mean", "flagged": ["sum", "size"]}).round(3).to_string())


def speed(reference: Path, quick: bool) -> None:
    """On Adult, and on ten copies of its rows."""
    for black_box, copies in [("forest", 1)] if quick else product(("forest", "dnn"), (1, 10)):
        task = repeated_rows(authors_task(reference, "adult", black_box), copies)
        audit = read_audit_table(**task)
        works = {
            "fit": yardstick(**task),
            "whole": partial(unwash.explain, **task),
            "like": partial(compare_like_people, audit, 0),
        }
        medians(1, whole=works["whole"])
        times = medians(1 if quick else 5, **works)
        fit = times["fit"]
        print(
            f"{black_box}, {len(audit.suing.y):,} rows: one fit is {fit:.2f} s; the like-for-like estimate "
            f"{times['like'] / fit:.2f} fits, and the rest {(times['whole'] - times['like']) / fit:.2f}"
        )


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    command_line.add_argument("--seed", type=int, default=0)
    args = command_line.parse_args()
    runs = {
        "tasks": partial(tasks, args.reference, args.seed),
        "enumeration": partial(enumeration, args.seed),
        "groups": partial(groups, args.seed),
        "direct": partial(direct, args.seed),
        "standard": partial(standard, args.reference, args.seed),
        "speed": partial(speed, args.reference),
    }
    for part in args.parts or PARTS:
        runs[part](args.quick)


if __name__ == "__main__":
    main()
