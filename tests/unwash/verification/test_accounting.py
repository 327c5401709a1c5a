"""Change and delete each leaf of a saved result: `verify` catches it, or has listed it as unchecked."""

import json
import re
from dataclasses import fields, is_dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import unwash
from adversary.audit import calibration, comparison
from adversary.durable import forecast
from detect import sampling
from tests.helpers import leaves, loans, part, save_bare
from unwash.storage import loading
from unwash.storage.saving import as_file
from unwash.verification import examiner, trials, verifier
from unwash.verification.table import TableReader

GONE = object()
# Each kind of leaf that may change unnoticed, and the words by which `verify` lists it. A setting is among them only
# where its new value gives the very same figures.
UNCHECKED = {
    "version": "version",
    "notices": "notices",
    "notice_codes": "notice_codes",
    "cells.notes": "cells.notes",
    "input.file": "input.file",
    "input.synthetic": "input.synthetic",
    r"settings\.(seed|effort|prove_logistic|loss|drop_missing|min_group_share|outcome_positive|deltas|as_is|people_only|"
    r"max_(false_alarms|hidden|depth|rules|items))": "settings",
    r".*certificates\.\w+\.(scope|kl\.ratios)": "ratios and scopes",
}
UNCHECKED_FROM_PYTHON = {
    "explanation.positive": "explanation.positive",
    "favourable": "favourable",
    r"settings\.(sheet|separator|encoding|cutoff|explanation_cutoff|drop)": "settings",
}
DOUBTS = {"columns.doubts": "columns.doubts"}
UNCHECKED_BY_KIND = {
    "robustness": {r"made\.versions\..*": "made", r"durable\.optimism\.\w+": "durable.optimism"} | DOUBTS,
    "calibration": {r"made\.versions\..*": "made"} | DOUBTS,
    "explanation": {
        r"made\.versions\..*": "made",
        r"like_for_like\.\w+": "like_for_like",
        r"certificate\.(fidelity_|bands\.)multiplier": "multipliers",
    }
    | DOUBTS,
    "audit": {
        r"made\.versions\..*": "made",
        r"decisions\.like_for_like\.\w+": "like_for_like",
        r"settings\.(aware|model_inputs)": "settings",
    }
    | DOUBTS,
    "exploration": {r"made\.versions\..*": "made"} | DOUBTS,
    "alternatives": {
        r"made\.versions\..*": "made",
        r"optimism\.\w+": "optimism",
        r"settings\.(tolerance)": "settings",
        r"proved\.certificate\.(scope|kl\.multiplier)": "multipliers, ratios and scopes",
    }
    | DOUBTS,
    "fairwash": {r"settings\.(max_gap)": "settings"},
    "bench": {
        r"runs\.(strategy|seconds|output)": "runs.strategy, runs.seconds, runs.output",
        # The violation of a ratio bounds the low end whatever the certificate.
        r"cells\.\w*certificates\.low\.gap_weights": "multipliers",
        r"settings\.(timeout|memory|datasets|black_boxes)": "settings",
    },
}
SAME_FOR_ANY_SOURCE = r"columns|remedy|durable|false_alarms|confusion|detector_buys|advice|cells\.(?!notes)"
# Only where no prediction changes.
UNCHECKED_IN_MODELS = (
    r"(members\.model\.)?(intercept|terms\.weight|(root|rules|items)\..*above|items\.points|threshold)"
)


def others(value):
    """What a leaf is changed to."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [value + 1 if isinstance(value, int) else value + 1e-4 * (1 + abs(value))]
    if isinstance(value, str):
        return [{"any": "features", "features": "any", "zero-one": "log", "rates": "joint"}.get(value, value + "x")]
    return {type(None): [0.5, "x"], list: [["x"], [1]], dict: [{"x": 1}]}[type(value)]


def edits(content):
    for path, value in leaves(content):
        if path[0] == "columns" and path[1] not in (1, 2):
            continue  # a column of numbers and one of categories stand for the rest
        for other in (*others(value), GONE):
            edited = json.loads(json.dumps(content))
            if other is GONE:
                del part(edited, path[:-1])[path[-1]]
            else:
                part(edited, path[:-1])[path[-1]] = other
            yield ".".join(key for key in path if isinstance(key, str)), other, edited


def content_of(value):
    """Arrays in full, which their `repr` would round and cut short."""
    if isinstance(value, tuple):
        return tuple(map(content_of, value))
    if is_dataclass(value):
        return type(value), content_of(tuple(getattr(value, field.name) for field in fields(value)))
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else repr(value)


def remember(monkeypatch, module, name, key):
    """Work out a step of `verify` once for each input. `key` must hold all of the input that an edit can reach."""
    step, known = getattr(module, name), {}

    def remembered(*given, **named):
        if (own := content_of(key(*given, **named))) not in known:
            known[own] = step(*given, **named)
        return known[own]

    monkeypatch.setattr(module, name, remembered)


def made(kind, source):
    table, unseen = (loans(150, seed, groups=("a", "b", "c")[: 2 + (kind == "range")]) for seed in (0, 1))
    table = table.assign(vendor=table["income"] > 3e4)
    if kind == "explanation":
        unseen = unseen.assign(vendor=unseen["income"] > 3e4)
    if kind == "fairwash":
        table.loc[0, "sex"] = "rare"
    if source == "file":
        table.to_csv("t.csv", index=False)
        unseen.to_csv("unseen.csv", index=False)
        table, unseen = "t.csv", "unseen.csv"
    options = {"sensitive_features": "sex", "explanation": "vendor", "detector": "joint", "deltas": [0.001, 0.9]}
    if kind == "audit":
        Path("rules.txt").write_text("if ratio < 0.5: approve\nelse: decline")
        options = {"explanation": "vendor", "explanation_model": "rules.txt", "max_depth": 2, "max_rules": 2}
        result = unwash.audit(table, "approved", sensitive_features="sex", **options)
        assert result.truthful and result.checks.subgroups.found
        return Path(save_bare(result, "out")), table, None
    if kind == "calibration":
        options = {"sensitive_features": "sex", "explanation": "vendor", "detector": "rates,violation", "hide": 1}
        result = unwash.calibrate(table, "approved", max_rules=2, max_items=2, **options)
        assert result.detectors[0].smoothed
        return Path(save_bare(result, "out")), table, None
    if kind == "explanation":
        options = {"features": "job,vendor", "explainer": "logistic,tree", "max_depth": 2, "max_hidden": 0.1}
        result = unwash.explain(table, "approved", sensitive_features="sex", holdout=unseen, **options)
        assert result.holdout and result.certificate.bands
        return Path(save_bare(result, "out")), table, unseen
    if kind == "exploration":
        result = unwash.explore(table, "approved", sensitive_features="sex", features="job,ratio", delta=0.5)
        assert result.without_detector and result.ambiguity.reached
        return Path(save_bare(result, "out")), table, None
    if kind == "alternatives":
        options = {"decisions": "vendor", "features": "job,ratio", "tolerance": 0.1, "same_rate": True}
        result = unwash.alternatives(table, "approved", sensitive_features="sex", **options)
        assert result.change and result.proved[0].rate_multiplier
        return Path(save_bare(result, "out")), table, None
    if kind == "fairwash":
        options = {"measure": "equalized-odds", "outcome": "vendor", "sample_weight": "income", "min_group_share": 0.02}
        result = unwash.fairwash(
            table, "approved", sensitive_features="sex", max_gap=0.1, detector="violation", delta=0.1, **options
        )
        return Path(save_bare(result, "out")), table, None
    if kind == "bench":
        options = {"sensitive_features": "sex", "deltas": 0.2, "strategy": "honest,mixture", "detector": "violation"}
        options |= {"measure": "impact-ratio", "strata": "job"}
        result = unwash.bench(table, "approved", drop="vendor", holdout=unseen, jobs=1, **options)
        return Path(save_bare(result, "out")), table, unseen
    if kind == "range":
        result, unseen = unwash.gap_range(table, "approved", max_log_loss=0.4, **options), None
        assert result.cells[1].certificates["low"].cuts
    else:
        result = unwash.robustness(table, "approved", delta=0.9, min_fidelity=0.8, holdout=unseen, **options)
        assert result.holdout and result.placement and result.detector_buys.with_detector.attack
    assert [cell.status for cell in result.cells] == ["empty", "feasible"]
    return Path(save_bare(result, "out")), table, unseen


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        *product(["range", "robustness"], ["file", "python"]),
        *product(["audit", "calibration", "explanation", "exploration", "alternatives", "fairwash", "bench"], ["file"]),
    ],
)
@pytest.mark.slow
def test_each_leaf_is_caught_or_listed(kind, source, monkeypatch):
    # `verify` runs some thousands of times.
    for module in (sampling, forecast):
        monkeypatch.setattr(module, "RESAMPLES", 200)
    monkeypatch.setattr(calibration, "ROUND_SIZES", [100, 1000])
    monkeypatch.setattr(comparison, "DEFAULT_DETECTORS", ["violation"])
    folder, table, unseen = made(kind, source)
    text = (folder / "result.json").read_text()
    for module, name, key in (
        (
            TableReader,
            "_read_with",
            lambda self, changes: (self.claims.settings, self.claims.input.reading, self.claims.input.file, changes),
        ),
        (verifier, "read_holdout", lambda _, audit, settings, *__, **named: (id(audit.schema), settings, named)),
        (loading, "model_from_json", lambda content, _: content),
        (examiner, "frame_of", lambda rows: rows.suing),
        (examiner, "check_branches", lambda rows, _, branches: (rows.suing, branches)),
        (trials, "cross_validated", lambda rows, seed: (rows.suing, seed)),
        (sampling.Sampling, "other_sets", lambda *given, shrink=False: (given, shrink)),
    ):
        remember(monkeypatch, module, name, key)

    def survives(edited):
        (folder / "result.json").write_text(edited)
        try:
            return unwash.verify(folder, table, holdout=unseen)
        except unwash.InputError:
            return False

    assert survives(text)
    allowed, survivors = UNCHECKED | (UNCHECKED_FROM_PYTHON if source == "python" else {}), set()
    allowed |= UNCHECKED_BY_KIND.get(kind, {})
    for where, other, edited in edits(json.loads(text)):
        if source == "python" and re.match(SAME_FOR_ANY_SOURCE, where):
            continue
        if outcome := survives(json.dumps(edited)):
            where = where.removeprefix("if_truthful.")  # a calibration within another is accounted for in the same way
            if other is GONE and where.startswith("settings.") and "and the defaults" in str(outcome.unchecked):
                continue  # it had its default, as an option has in a result from before that option
            pattern = next(
                (pattern for pattern in allowed if re.fullmatch(rf"(proofs\.(ceilings\.)?)?(?:{pattern})", where)), None
            )
            survivors.add(pattern if pattern and allowed[pattern] in str(outcome.unchecked) else (where, repr(other)))
    assert survivors <= allowed.keys(), survivors - allowed.keys()
    if kind in ("range", "robustness"):
        assert survivors == {
            one
            for one in allowed
            if source == "file" or not one.startswith(("input.file", "durable", "columns", ".*cert"))
        }

    # A forger names each edited file by its new content, so its name must not be what gives it away.
    files = {
        name: json.loads((folder / name).read_text()) for name in re.findall(r'"((?:models|cuts)/\w+.json)"', text)
    }
    places = {
        "bench": ["proofs", "ceilings", 0, "honest"],
        "alternatives": ["plain"],
        "audit": ["decisions", 0, "yardsticks", "plain", "logistic"],
    }
    honest = part(json.loads(text), places.get(kind, ["honest"]))["model"]
    one_of_each = {content.get("kind"): name for name, content in files.items() if name != honest}
    for name in (honest, *one_of_each.values()):
        for where, _, edited in edits(files[name]):
            new = as_file(edited)[0].replace("models/", f"{name.split('/')[0]}/")
            (folder / new).write_text(json.dumps(edited))
            if outcome := survives(text.replace(name, new)):
                assert re.fullmatch(UNCHECKED_IN_MODELS, where) and "the choice of models" in str(outcome.unchecked)
                before, after = (unwash.load_model(folder / one).chance_of_positive(table) for one in (name, new))
                assert (before == after).all()
            (folder / new).unlink()
