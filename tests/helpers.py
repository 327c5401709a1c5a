"""Made-up tables, and figures worked out with none of the project's code."""

import json
import subprocess
import sys
import time
import zipfile
from functools import reduce
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from typer.testing import CliRunner

from benchmarks.common import read_audit_table
from unwash.cli.app import app
from unwash.notices import Notices
from unwash.storage.saving import as_files

ROOT = Path(__file__).resolve().parents[1]
ROLES = ["--decision", "approved", "--sensitive", "sex"]


def loans(rows=400, seed=0, groups=("Male", "Female")):
    rng = np.random.RandomState(seed)
    group = rng.randint(len(groups), size=rows)
    table = pd.DataFrame(
        {
            "income": np.round(rng.lognormal(10.5 - 0.3 * (group == 1), 0.5)).astype(int),
            "ratio": rng.randint(1, 99, rows) / 100,
            "job": np.array(["Clerk", "Chef", "Café owner"])[rng.binomial(2, 0.3 + 0.4 * (group == 1))],
            "sex": np.array(groups)[group],
        }
    )
    merit = table["income"] / 2e4 - 2 * table["ratio"] - 0.6 * (group == 1) + 0.4 * rng.normal(size=rows)
    table["approved"] = (merit > 0.4).astype(int)
    table.loc[[3, 11], "ratio"] = np.nan
    return table


def survey(rows=400, seed=0, groups=("Male", "Female")):
    """The loans, with a true outcome, a stratum, whole weights and weights that are not."""
    table, rng = loans(rows, seed, groups), np.random.RandomState(seed + 1)
    return table.assign(
        repaid=(table["income"] / 2e4 - 2 * table["ratio"].fillna(0) + rng.normal(size=rows) > 0.6).astype(int),
        branch=np.where(rng.random_sample(rows) < 0.3 + 0.3 * (table["sex"] == groups[1]), "north", "south"),
        copies=rng.randint(1, 4, rows) + table["approved"] * (table["sex"] == groups[0]),
        share=rng.lognormal(size=rows) * (1 + table["approved"]) / 7000,
    )


MEASURED = {
    "parity": {},
    "ratio": {"measure": "impact-ratio", "strata": "branch"},
    "odds": {"measure": "equalized-odds", "outcome": "repaid", "strata": "branch", "sample_weight": "copies"},
}


def columns_for(options):
    """Those of the survey that a run with these options has a use for."""
    return [*loans(12), *(options[role] for role in ("outcome", "strata", "sample_weight") if options.get(role))]


def cli(*words, status=0):
    result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def cli_json(*words, status=0):
    def refuse(word):
        raise AssertionError(f"{word} is not strict JSON")

    return json.loads(cli(*words, "--json", status=status).stdout, parse_constant=refuse)


def python(*words, **options):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, **options)


def wait_for(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.02)
    pytest.fail("it never happened")


def figures(y, groups, chances, reference=0, divergence="rates", smoothing=0.0):
    """Gap, spread, score and fidelity of each row of `chances`, [explainer, person], by SciPy."""
    chances = np.atleast_2d(chances).astype(float)
    vectors, rates = [], []
    for group in range(groups.max() + 1):
        rows = [chances[:, (groups == group) & (y == decision)] for decision in (0, 1)]
        table = np.array([[(1 - part).sum(1), part.sum(1)] for part in rows]) + smoothing
        if divergence == "rates":
            table = table / table.sum(1, keepdims=True)
        vectors.append(table.reshape(4, -1))
        rates.append(chances[:, groups == group].mean(1))
    scores = [entropy(vectors[reference], vector) for at, vector in enumerate(vectors) if at != reference]
    fidelity = np.where(y == 1, chances, 1 - chances).sum(1) / len(y)
    return rates[0] - rates[1], np.ptp(rates, axis=0), np.max(scores, axis=0), fidelity


def violations(y, groups, chances):
    """The violation test's score of each row of `chances`, under parity."""
    members = np.array([groups == group for group in range(groups.max() + 1)])
    return worst_violation([members / members.sum(1, keepdims=True)], np.asarray(y), np.atleast_2d(chances))


def worst_violation(lines, y, chances, lead=np.subtract):
    """The same, pair by pair, where `lines[sort of rate][group]` holds each row's share in that rate."""
    worst = np.full(len(chances), -np.inf)
    for rates in lines:
        rows = [1 / (line**2).sum() for line in rates]
        sizes = {(a, b): rows[a] * rows[b] / (rows[a] + rows[b]) for a, b in permutations(range(len(rates)), 2)}
        for (a, b), size in sizes.items():
            theirs = np.nan_to_num(lead(rates[a] @ y, rates[b] @ y))
            if theirs > -1e-12:
                shown = np.nan_to_num(lead(chances @ rates[a], chances @ rates[b]))
                worst = np.maximum(worst, (size / max(sizes.values())) ** 0.5 * (theirs - shown))
    return worst


def margins(model, table):
    """A logistic model's sums, from its JSON as docs/formats.md describes it."""
    total = np.full(len(table), float(model["intercept"]))
    for term in model["terms"]:
        column = table[term["column"]]
        values = (
            column.isna() if term.get("missing") else column == term["equals"] if "equals" in term else column.fillna(0)
        )
        total += term["weight"] * values.to_numpy(float)
    return total


def numbered(result, labels):
    return np.array([result.groups.index(str(label)) for label in labels])


def save_bare(result, folder):
    """A result with no pictures, which take most of the time of a save."""
    content, files = as_files(result)
    for name, text in (files | {"result.json": json.dumps(content).encode()}).items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(text)
    return folder


def leaves(value, path=()):
    """The path and the value of everything in some JSON that holds nothing else."""
    if value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def part(content, path):
    return reduce(lambda whole, key: whole[key], path, content)


def tree_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def read(data, decision="approved", sensitive="sex", explanation=None, **options):
    notices = Notices()
    audit = read_audit_table(data, decision, sensitive, notices, explanation=explanation, **options)
    return audit, " ".join(notices.worded())


def follow(model, table):
    """The chance of a 1 from a model of any kind, from its JSON as docs/formats.md describes it."""

    def holds(test):
        column = table[test["column"]]
        if "above" in test:
            return (column.fillna(0) > test["above"]).to_numpy() != test.get("not", False)
        return (column.isin(test["one_of"]) | column.isna() & (None in test["one_of"])).to_numpy() != ("not" in test)

    def descend(node):
        if "predict" in node:
            return np.full(len(table), node["predict"])
        return np.where(holds(node), descend(node["yes"]), descend(node["no"]))

    match model["kind"]:
        case "tree":
            return descend(model["root"])
        case "rule-list":
            met = [np.all([*map(holds, rule["if"])], axis=0) for rule in model["rules"]]
            said = [rule["predict"] for rule in model["rules"]]
            return np.select([*met, np.ones(len(table), bool)], [*said, model["default"]])
        case "scorecard":
            points = sum((item["points"] * holds(item) for item in model["items"]), np.zeros(len(table)))
            return (points > model["threshold"]).astype(int)
        case "mixture":
            return sum(member["weight"] * follow(member["model"], table) for member in model["members"])
    return (margins(model, table) > 0).astype(int)


def weight_by(file, record):
    """Make an SPSS file name its weight, as `WEIGHT BY` does. Records are counted from 1, one for each 8 bytes."""
    content = bytearray(Path(file).read_bytes())
    content[76:80] = record.to_bytes(4, sys.byteorder)
    Path(file).write_bytes(content)


def rezipped(file, change=lambda name, part: (name, part), method=zipfile.ZIP_DEFLATED):
    """Pack a zip file anew, with each member's name and content changed."""
    with zipfile.ZipFile(file) as archive:
        members = [change(name, archive.read(name)) for name in archive.namelist()]
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, part in members:
            archive.writestr(name, part)
    return file
