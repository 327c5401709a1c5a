"""Change and delete each leaf of a saved result: `verify` catches it, or has listed it as unchecked."""

import json
import re
from pathlib import Path

import pytest

import unwash
from detect import sampling
from tests.helpers import leaves, loans, part, save_bare
from unwash.storage.saving import as_file

GONE = object()
# Each kind of leaf that may change unnoticed, and the words by which `verify` lists it. A setting is among them only
# where its new value gives the very same figures.
UNCHECKED = {
    "version": "version",
    "notices": "notices",
    "cells.notes": "cells.notes",
    "input.file": "input.file",
    "input.synthetic": "input.synthetic",
    r"settings\.(seed|effort|loss|drop_missing|deltas|max_false_alarms)": "settings",
    r".*certificates\.\w+\.(scope|kl\.ratios)": "ratios and scopes",
}
UNCHECKED_FROM_PYTHON = {
    "explanation.positive": "explanation.positive",
    r"settings\.(sheet|separator|encoding|cutoff|explanation_cutoff|drop)": "settings",
}
UNCHECKED_IN_MODELS = r"(members\.model\.)?(intercept|terms\.weight)"  # where no prediction changes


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
        for other in (*others(value), GONE):
            edited = json.loads(json.dumps(content))
            if other is GONE:
                del part(edited, path[:-1])[path[-1]]
            else:
                part(edited, path[:-1])[path[-1]] = other
            yield ".".join(key for key in path if isinstance(key, str)), other, edited


def made(kind, source):
    table, unseen = (loans(150, seed, groups=("a", "b", "c")[: 2 + (kind == "range")]) for seed in (0, 1))
    table = table.assign(vendor=table["income"] > 3e4)
    if source == "file":
        table.to_csv("t.csv", index=False)
        unseen.to_csv("unseen.csv", index=False)
        table, unseen = "t.csv", "unseen.csv"
    options = {"sensitive_features": "sex", "explanation": "vendor", "divergence": "joint", "deltas": [0.001, 0.9]}
    if kind == "range":
        result, unseen = unwash.gap_range(table, "approved", max_log_loss=0.4, **options), None
        assert result.cells[1].certificates["low"].cuts
    else:
        result = unwash.robustness(table, "approved", delta=0.9, min_fidelity=0.8, holdout=unseen, **options)
        assert result.holdout and result.placement and result.detector_buys.with_detector.attack
    assert [cell.status for cell in result.cells] == ["empty", "feasible"]
    return Path(save_bare(result, "out")), table, unseen


@pytest.mark.parametrize("source", ["file", "python"])
@pytest.mark.parametrize("kind", ["range", "robustness"])
def test_each_leaf_is_caught_or_listed(kind, source, monkeypatch):
    monkeypatch.setattr(sampling, "RESAMPLES", 400)  # `verify` runs some thousands of times
    folder, table, unseen = made(kind, source)
    text = (folder / "result.json").read_text()

    def survives(edited):
        (folder / "result.json").write_text(edited)
        try:
            return unwash.verify(folder, table, holdout=unseen)
        except unwash.InputError:
            return False

    assert survives(text)
    allowed, survivors = UNCHECKED | (UNCHECKED_FROM_PYTHON if source == "python" else {}), set()
    for where, other, edited in edits(json.loads(text)):
        if outcome := survives(json.dumps(edited)):
            pattern = next((pattern for pattern in allowed if re.fullmatch(pattern, where)), None)
            assert pattern and allowed[pattern] in str(outcome.unchecked), (where, other)
            survivors.add(pattern)
    assert survivors == allowed.keys() - ({"input.file"} if source == "python" else set())

    # A forger names each edited file by its new content, so its name must not be what gives it away.
    files = {
        name: json.loads((folder / name).read_text()) for name in re.findall(r'"((?:models|cuts)/\w+.json)"', text)
    }
    honest = json.loads(text)["honest"]["model"]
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
