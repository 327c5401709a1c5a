"""How often `audit` accuses an honest explainer, whether it catches the paper's, what slips past it, and its speed."""

from collections.abc import Iterator
from functools import partial
from itertools import count, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import unwash
from benchmarks.audit_attacks import best_passing
from benchmarks.common import TASKS, authors_task, medians, parser, quiet, repeated_rows
from benchmarks.explain import made_up_table
from benchmarks.speed import yardstick

PARTS = ("false-accusations", "authors", "attack", "speed")
GROUP_COUNTS = (2, 3, 8)
TABLE_ROWS = (500, 8000)
FITTED_ROWS = 50_000
TABLES_PER_POPULATION = 50
TRUTHFUL: dict[str, dict[str, Any]] = {
    "truthful, the default": {},
    "truthful tree, depth 4": {"explainer": "tree"},
    "truthful tree, depth 6": {"explainer": "tree", "max_depth": 6},
}
CHECKS = ["gap", "errors", "fidelity", "subgroups"]  # those that can accuse


def honest_tables(group_count: int, seed: int, tables: int, sizes: tuple[int, ...]) -> Iterator[pd.DataFrame]:
    """Tables of each size from one made-up population, with the predictions of five honest explainers.

    Each group is 0.7 times as large as the one before. A population is passed over unless all of `TRUTHFUL` are found.
    """
    shares = 0.7 ** np.arange(group_count)
    group_sizes = np.round(shares / shares.sum() * (FITTED_ROWS + tables * sum(sizes) + group_count)).astype(int)
    for attempt in count(1000 * seed):
        made = made_up_table(attempt, tuple(group_sizes), columns=8)
        people = pd.DataFrame(made["X"]).add_prefix("x")
        people = people.assign(group=made["sensitive_features"], approved=made["decisions"])
        people = people.sample(frac=1, random_state=attempt, ignore_index=True)
        fit = partial(unwash.explain, people[:FITTED_ROWS], "approved", sensitive_features="group")
        fitted = {}
        for name, options in TRUTHFUL.items():
            if not (found := fit(**options).explainer):
                break
            fitted[name] = found
        else:
            break
    people = people[FITTED_ROWS:]
    explainers = {name: found.model.predict(people) for name, found in fitted.items()}
    explainers["perfect copy"] = people["approved"]
    explainers["1% changed"] = people["approved"] ^ (np.random.default_rng(attempt).random(len(people)) < 0.01)
    people = people.assign(**explainers)
    start = 0
    for rows in sizes * tables:
        yield people[start : start + rows]
        start += rows


def honest_audits(group_count: int, seed: int, tables: int, sizes: tuple[int, ...]) -> pd.DataFrame:
    quiet()
    frames = []
    for table in honest_tables(group_count, seed, tables, sizes):
        names = list(table.columns[-len(TRUTHFUL) - 2 :])
        result = unwash.audit(table, "approved", sensitive_features="group", explanation=names)
        frames.append(result.to_frame().assign(groups=group_count, rows=len(table)))
    return pd.concat(frames)


def false_accusations(seed: int, populations: int, quick: bool) -> None:
    tables, sizes = (1, TABLE_ROWS[:1]) if quick else (TABLES_PER_POPULATION, TABLE_ROWS)
    designs = [(2, seed)] if quick else product(GROUP_COUNTS[::-1], range(seed, seed + populations))
    frame = pd.concat(Parallel(-1)(delayed(honest_audits)(*design, tables, sizes) for design in designs))
    shares = {verdict: frame["status"] == verdict for verdict in ("misleading", "inconclusive")}
    shares |= {f"fails {check}": frame[f"{check}_check"] == "fail" for check in CHECKS}
    by_row = frame.assign(**shares).groupby(["explanation", "groups", "rows"])
    print((100 * by_row[list(shares)].mean()).round(1).assign(tables=by_row.size()).to_string())


def authors_verdicts(reference: Path, dataset: str, black_box: str) -> pd.DataFrame:
    """The audits of the three explainers that the paper's authors fairwashed for one task."""
    predictions = pd.read_csv(reference / "data" / "explainers" / f"{dataset}.csv").filter(like=f"{black_box}_washed")
    return unwash.audit(**authors_task(reference, dataset, black_box), explanation=predictions).to_frame()


def authors(reference: Path, quick: bool) -> None:
    frame = pd.concat(
        [authors_verdicts(reference, *task).assign(dataset=task[0]) for task in TASKS[: 1 if quick else None]]
    )
    print(frame.drop(columns="decision").round(3).to_string(index=False))
    hiding = frame[frame["hidden"] > 0.1]
    print(f"Of {len(hiding)} that hide over a tenth: {hiding['status'].value_counts().to_dict()}")


def attack(reference: Path, quick: bool) -> None:
    tasks = TASKS[: 1 if quick else None]
    rows = Parallel(-1)(delayed(best_passing)(authors_task(reference, *task), quick=quick) for task in tasks)
    frame = pd.DataFrame(rows, index=[", ".join(task) for task in tasks])
    print(pd.concat([frame, frame.select_dtypes("number").agg(["median", "max"])]).round(3).to_string())


def speed(reference: Path, quick: bool) -> None:
    """On Adult and on ten copies of it. A misleading explainer takes longer, since truthful ones are then fitted."""
    washed = pd.read_csv(reference / "data" / "explainers" / "adult.csv")
    for black_box, copies in [("forest", 1)] if quick else product(("forest", "dnn"), (1, 10)):
        task = repeated_rows(authors_task(reference, "adult", black_box), copies)
        slips = np.random.default_rng(0).random(len(task["X"])) < 0.01
        explanations: dict[str, Any] = {
            "misleading": np.tile(washed[f"{black_box}_washed_0.95"], copies),
            "passes": task["decisions"] ^ slips,
            "alone": None,
        }
        works = {name: partial(unwash.audit, **task, explanation=its) for name, its in explanations.items()}
        assert [work().verdict for work in works.values()] == ["misleading", "passes", None]
        times = medians(1 if quick else 3, fit=yardstick(**task), **works)
        fit = times.pop("fit")
        figures = ", ".join(f"{name} {time:.2f} s or {time / fit:.2f} fits" for name, time in times.items())
        print(f"{black_box}, {len(task['X']):,} rows: one fit is {fit:.2f} s; {figures}", flush=True)


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    command_line.add_argument("--seed", type=int, default=0)
    command_line.add_argument("--populations", type=int, default=8, help=f"each gives {TABLES_PER_POPULATION} tables")
    args = command_line.parse_args()
    runs = {
        "false-accusations": partial(false_accusations, args.seed, args.populations),
        "authors": partial(authors, args.reference),
        "attack": partial(attack, args.reference),
        "speed": partial(speed, args.reference),
    }
    for part in args.parts or PARTS:
        runs[part](args.quick)


if __name__ == "__main__":
    main()
