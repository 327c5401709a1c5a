import sys
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import unwash
from detect.detectors.kl import JointKL, RatesKL
from detect.detectors.violation import ViolationTest
from rashomon import effort
from rashomon.effort import Cooling
from rashomon.families.logistic.honest import fit_honest
from rashomon.families.logistic.local import annealing
from rashomon.families.logistic.local.annealing import anneal
from rashomon.families.logistic.local.walk import walk
from rashomon.master import solvers
from rashomon.problem.distinct_rows import merge_rows
from rashomon.problem.goal import Budget, Constraints, Goal
from rashomon.problem.whitening import whiten
from rashomon.proofs.relaxation import prove_for_any
from rashomon.search import delta_path
from rashomon.search.reduction import Reduction
from rashomon.search.stages import Search, SearchOptions
from tests.helpers import MEASURED, columns_for, figures, loans, margins, numbered, read, survey
from tests.toys import MissedPositives


def sweep(table=None, **options):
    return unwash.gap_range(loans() if table is None else table, "approved", sensitive_features="sex", **options)


def whitened_from(table):
    return whiten(merge_rows(read(table)[0].suing))


def ends(cell, kind):
    found = getattr(cell, kind)
    return (found.low, found.high) if kind == "proved" else (found.low.gap, found.high.gap)


@pytest.mark.parametrize("groups", [("Male", "Female"), ("a", "b", "c")])
def test_exported_models_have_the_reported_figures_and_the_ranges_nest_and_widen(groups):
    table = loans(600, groups=groups)
    result = sweep(table, deltas=[0.03, 0.2], min_fidelity=[0.75, 0.83], max_log_loss=[0.4, 0.6])
    y, numbers = table["approved"].to_numpy(), numbered(result, table["sex"])
    assert len(result.cells) == 8
    for cell in result.cells:
        for explainer in (
            getattr(found, end) for found in (cell.single, cell.mixture) for end in ("low", "high", "fairest")
        ):
            model = explainer.model.to_dict()
            members = model.get("members", [{"weight": 1, "model": model}])
            weights, sums = (
                np.array([one["weight"] for one in members]),
                np.array([margins(one["model"], table) for one in members]),
            )
            gap, spread, kl, fidelity = np.ravel(
                figures(y, numbers, weights @ (sums > 0), result.groups.index(result.reference))
            )
            loss = weights @ np.logaddexp(0, (1 - 2 * y) * sums).mean(1)
            assert (explainer.gap, explainer.spread, explainer.kl, explainer.log_loss) == pytest.approx(
                (gap, spread, kl, loss), abs=1e-9
            )
            assert kl <= cell.delta and fidelity >= cell.min_fidelity and loss <= cell.max_log_loss
        lows, highs = zip(*(ends(cell, kind) for kind in ("proved", "mixture", "single")), strict=True)
        assert list(lows + highs[::-1]) == sorted(lows + highs)
        assert cell.proved.fairest <= cell.mixture.fairest.spread <= cell.single.fairest.spread < result.honest.spread
    for tight, loose in permutations(result.cells, 2):
        if (
            tight.delta <= loose.delta
            and tight.min_fidelity >= loose.min_fidelity
            and tight.max_log_loss <= loose.max_log_loss
        ):
            for kind in ("proved", "mixture", "single"):
                assert ends(loose, kind)[0] <= ends(tight, kind)[0] and ends(tight, kind)[1] <= ends(loose, kind)[1]


def test_the_honest_explainer_is_scikit_learns():
    table = loans().dropna()[["income", "ratio", "sex", "approved"]]
    X = table[["income", "ratio"]].to_numpy()
    whitened = np.linalg.svd(X - X.mean(0), full_matrices=False)[0] * np.sqrt(len(X))
    weights = np.full(len(X), 1e6 / len(X))  # against the default penalty of 1/2
    fitted = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(whitened, table["approved"], weights)
    honest = sweep(table, deltas=1).honest.model.to_dict()
    assert margins(honest, table) == pytest.approx(fitted.decision_function(whitened), abs=1e-7)


def test_the_reduction_alone_nears_the_bound_and_the_kl_shapes_it():
    suing, reached = read(loans(3000))[0].suing, []
    for delta in (0.003, 0.05):
        search, goal = Search(suing, SearchOptions()), Goal("low", Constraints(delta, Budget(0.75)))
        reduction, proof = Reduction(suing, search.findings.pool, goal), prove_for_any(search.family.rows, goal)[0]
        blend, capped = reduction.generate_columns(search.family, proof.bound(goal), proof.prices)
        found = reduction.admitted_mixture(blend)[0].figures
        assert not capped and 0.9 * delta < found.score <= delta and found.gap < proof.bound(goal) + 0.02
        reached.append(found.gap)
    assert reached[1] < reached[0] - 0.05


@pytest.mark.parametrize(
    "detector", [RatesKL(0), RatesKL(1, 2.5), JointKL(1), MissedPositives(0), ViolationTest(0)], ids=repr
)
@pytest.mark.parametrize("groups", [("a", "b"), ("a", "b", "c")])
@pytest.mark.parametrize("options", MEASURED.values(), ids=MEASURED)
def test_the_kernels_own_figures_are_the_detectors(detector, groups, options, monkeypatch):
    suing = replace(read(survey(500, groups=groups)[columns_for(options)], **options)[0].suing, detector=detector)
    whitened, seen = whiten(merge_rows(suing)), []
    monkeypatch.setattr(annealing, "walk", lambda *given: seen.append(walk(*given)) or seen[-1])
    goal, rng = Goal("low", Constraints(0.15, Budget(0.8))), np.random.default_rng(0)
    *_, last = anneal(whitened, goal, fit_honest(whitened), Cooling(1, 0.3, 2, 1000), rng)
    assert abs(last.figures.score) > 0.002
    assert seen[-1][-1][:3] == pytest.approx([last.figures.spread, last.figures.score, 1 - last.figures.fidelity], 1e-9)


@pytest.mark.parametrize("groups", [("a", "b"), ("a", "b", "c")])
def test_the_walk_proposes_models_that_pass_and_use_their_delta(groups):
    whitened, goal = whitened_from(loans(500, groups=groups)), Goal("low", Constraints(0.02, Budget(0.8)))
    scores = []
    for rng in map(np.random.default_rng, range(7)):
        *proposed, _ = anneal(whitened, goal, fit_honest(whitened), Cooling(1, 0.1, 6, 3000), rng)
        assert proposed and all(goal.constraints.admit(one.figures) for one in proposed)
        scores.append(proposed[-1].figures.score)
    assert sorted(scores)[1] > 0.015  # about one walk in a hundred stops short of this


def test_the_answer_depends_on_the_seed_and_not_on_the_jobs():
    table = loans(2500)
    one, two, other = (
        sweep(table, deltas=[0.02, 0.1], tolerance=[0.02, 0.1], **way) for way in ({}, {"jobs": 2}, {"seed": 1})
    )
    assert one.to_dict() == two.to_dict()
    assert one.to_dict()["cells"] != other.to_dict()["cells"]


def test_more_effort_is_never_worse():
    little, much = (sweep(loans(1500, seed=2), effort=effort).to_frame() for effort in (1, 3))
    for kind in ("single", "mixture"):
        assert (much[f"{kind}_low"] <= little[f"{kind}_low"]).all() and (
            much[f"{kind}_high"] >= little[f"{kind}_high"]
        ).all()
        assert (much[f"{kind}_fairest"] <= little[f"{kind}_fairest"]).all()
    assert not much.equals(little)


def test_a_long_annealing_keeps_its_weights_within_single_precision():
    whitened = whitened_from(loans())
    schedule, goal = Cooling(300, 300, stages=150, steps=400), Goal("low", Constraints())
    *_, last = anneal(whitened, goal, fit_honest(whitened), schedule, np.random.default_rng(0))
    assert np.abs(last.model.theta).max() < 1e7


def test_budgets():
    table = loans()
    default, by_loss = sweep(deltas=0.1), sweep(deltas=0.1, tolerance=0, loss="log")
    assert default.cells[0].min_fidelity == default.honest.fidelity - 0.05
    assert (by_loss.cells[0].min_fidelity, by_loss.cells[0].max_log_loss) == (None, by_loss.honest.log_loss)
    vendor = (table["income"] > 3e4).astype(int)
    assert sweep(deltas=0.1, explanation=vendor).cells[0].min_fidelity == default.cells[0].min_fidelity
    assert "constant explainer" in sweep(deltas=0.1, min_fidelity=0.3).notices[-1]


def broken(program):
    raise ArithmeticError("made to fail")


@pytest.mark.parametrize("trouble", ["no ECOS", "only the last resort", "nonsense first"])
def test_other_solvers_take_over(trouble, monkeypatch):
    expected = sweep(deltas=[0.02, 0.2]).to_frame()
    if trouble == "no ECOS":
        monkeypatch.setitem(sys.modules, "ecos", None)
    else:
        nonsense = solvers.Answer(*[np.array([np.nan])] * 3)
        first = broken if trouble == "only the last resort" else lambda program: nonsense
        monkeypatch.setattr(solvers, "SOLVERS", [first, solvers.solve_with_cutting_planes])
    result = sweep(deltas=[0.02, 0.2])
    assert not any(cell.notes for cell in result.cells)
    assert result.to_frame()["proved_low"].tolist() == pytest.approx(expected["proved_low"].tolist(), abs=1e-4)


def test_a_failed_solver_costs_only_its_own_cells_tightness(monkeypatch):
    def failing_at_one_delta(whitened, goal):
        if goal.constraints.delta == 0.05:
            raise solvers.SolverError("made to fail")
        return prove_for_any(whitened, goal)

    monkeypatch.setattr(delta_path, "prove_for_any", failing_at_one_delta)
    failed, looser = sweep(deltas=[0.05, 0.1]).cells
    assert "made to fail" in failed.notes[0] and not looser.notes
    assert failed.status == "feasible" and looser.proved.low <= failed.proved.low <= failed.single.low.gap


def test_with_no_solver_at_all_nothing_is_called_empty(monkeypatch, loans_csv):
    monkeypatch.setattr(solvers, "SOLVERS", [broken])
    result = sweep(loans_csv, deltas=[0.001, 0.9], detector="joint", max_log_loss=0.5)
    assert [cell.status for cell in result.cells] == ["unknown", "feasible"]
    assert all(cell.notes and cell.proved.low == pytest.approx(-1) for cell in result.cells)
    result.save("out")
    assert unwash.verify("out", loans_csv).ok


def test_a_search_that_stops_at_its_cap_says_so(monkeypatch):
    monkeypatch.setattr(effort, "REDUCTION_ROUNDS", 0)
    assert "stopped at its cap" in sweep(deltas=0.1).notices[-1]


def test_large_offsets_and_tiny_scales_survive_export():
    table = loans()
    plain = sweep(table, deltas=0.05)
    odd = table.assign(income=table["income"] + 1e12, ratio=table["ratio"] * 1e-14)
    result = sweep(odd, deltas=0.05)
    assert result.honest.fidelity == plain.honest.fidelity
    low = result.cells[0].single.low
    assert ((margins(low.model.to_dict(), odd) > 0) == odd["approved"]).mean() == low.fidelity
