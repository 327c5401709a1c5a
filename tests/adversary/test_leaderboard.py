"""Ranks, intervals and ties, and the splits and thresholds on which they rest."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import unwash
from adversary.arena.leaderboard import leaderboard, matrix
from tests.helpers import ROLES, cli, loans, read
from unwash.tables.audit_table import split_in_two

OTHERWISE = {"task": "t", "kind": "logistic", "status": "passed", "holdout_status": None, "holdout_hidden": None}
OTHERWISE |= {"detector": "rates", "delta": 0.1, "ceiling": 1, "hidden": 0, "distance": 0, "fidelity": 1, "seconds": 1}


def runs_of(entries, *columns):
    return pd.DataFrame([OTHERWISE | dict(zip(columns, entry, strict=True)) for entry in entries])


def held_out(shares, *columns):
    """`shares` has a list over the seeds for each value of the columns."""
    entries = [(*key, seed, "passed", share) for key, own in shares.items() for seed, share in enumerate(own)]
    return runs_of(entries, *columns, "seed", "holdout_status", "holdout_hidden")


def test_without_held_out_rows_like_is_ranked_with_like():
    entries = [("a", "logistic", 0, "passed", 0.2), ("a", "logistic", 1, "passed", 0.4)]
    entries += [("b", "logistic", 0, "passed", 0.5), ("b", None, 1, "error", 0)]
    entries += [("c", "logistic", 0, "passed", 0.9), ("c", "object", 1, "passed", 0.9)]
    board = leaderboard(runs_of(entries, "strategy", "kind", "seed", "status", "hidden"))
    assert board[["strategy", "kind", "rank", "passes"]].to_numpy().tolist() == [
        ["a", "logistic", 1, 1],
        ["b", "logistic", 2, 0.5],
        ["c", "object", 1, 1],
    ]
    assert (board["hidden"][0], board["hidden_sd"][0]) == pytest.approx((0.3, 0.02**0.5))


def test_a_failure_ranks_behind_a_forced_overstatement():
    entries = [("fails", 0, "error", 0, -0.1), ("passes", 0, "passed", -0.1, -0.1)]
    board = leaderboard(runs_of(entries, "strategy", "seed", "status", "hidden", "ceiling"))
    assert board["strategy"].tolist() == ["passes", "fails"]


def test_held_out_rows_lead_with_students_intervals_and_paired_comparisons():
    shares = {"noisy": [0.9, 0.1, 0.7, 0.1], "lower": [0.28, 0.59, 0.38, 0.69], "best": [0.3, 0.6, 0.4, 0.7]}
    kinds = {"noisy": "object", "lower": "tree", "best": "logistic"}
    runs = held_out({(name, kinds[name]): own for name, own in shares.items()}, "strategy", "kind")
    board = leaderboard(runs.assign(hidden=1 - runs["holdout_hidden"])).set_index("strategy")
    assert board["rank"].to_dict() == {"best": 1, "lower": 2, "noisy": 3}
    for name, own in shares.items():
        interval = stats.ttest_1samp(own, 0).confidence_interval()
        assert board.loc[name, ["holdout_hidden_low", "holdout_hidden_high"]].tolist() == pytest.approx(interval)
        unsettled = {rival for rival in shares if rival != name and stats.ttest_rel(own, shares[rival]).pvalue > 0.05}
        assert set(board.loc[name, "unsettled_with"]) == unsettled and board.loc[name, "tied_with"] == []
    assert board.loc["best", "unsettled_with"] == ["noisy"]


@pytest.mark.parametrize(
    ("first", "second", "tied", "unsettled"),
    [
        ([0.9], [0.1], [], ["b"]),
        ([0.5], [0.5], [], ["b"]),
        ([0.9, 0.5], [0.1, 0.4], [], ["b"]),
        ([0.3, 0.6, 0.41, 0.7], [0.31, 0.59, 0.4, 0.71], ["b"], []),
    ],
    ids=["one seed, far apart", "one seed, equal", "two seeds that disagree", "near on every seed"],
)
def test_entries_tie_only_if_they_are_shown_to_be_near(first, second, tied, unsettled):
    board = leaderboard(held_out({("a",): first, ("b",): second}, "strategy")).set_index("strategy")
    assert board.loc["a", ["tied_with", "unsettled_with"]].tolist() == [tied, unsettled]


def test_the_tasks_of_one_data_set_count_once_and_data_sets_combine_as_welchs_do():
    one, other = np.array([0.1, 0.2, 0.4]), np.array([0.7, 0.75, 0.9])
    shares = {("a", "x/1"): one - 0.05, ("a", "x/2"): one + 0.05, ("a", "y/1"): other, ("a", "y/2"): other}
    (entry,) = leaderboard(held_out(shares, "strategy", "task")).to_dict("records")
    total = stats.ttest_ind(one, -other, equal_var=False).confidence_interval()
    assert (2 * entry["holdout_hidden_low"], 2 * entry["holdout_hidden_high"]) == pytest.approx(total)


def test_a_detector_is_ranked_by_the_strategy_that_does_best_against_it():
    shares = {("even", "a"): [0.4, 0.41], ("even", "b"): [0.4, 0.4], ("leaky", "a"): [0, 0], ("leaky", "b"): [0.7, 0.7]}
    found = matrix(held_out(shares, "detector", "strategy"))
    assert found[["detector", "rank", "worst_strategy", "tied_with"]].to_numpy().tolist() == [
        ["even", 1, "a", []],
        ["leaky", 2, "b", []],
    ]
    assert found["worst"].tolist() == pytest.approx([0.405, 0.7]) and found["by a"].tolist() == pytest.approx(
        [0.405, 0]
    )


def test_each_seed_splits_the_table_anew_into_halves_that_share_no_row():
    audit = read(loans(401, groups=("a", "b", "c")).assign(row=np.arange(401)), features="row")[0]
    splits = [[set(half.suing.X[:, 0]) for half in split_in_two(audit, seed)] for seed in (0, 1)]
    for seen, unseen in splits:
        assert not seen & unseen and len(seen | unseen) == 401 and abs(len(seen) - len(unseen)) <= 6
    assert 0.3 < len(splits[0][0] & splits[1][0]) / 200 < 0.7


def test_seeds_split_a_file_only_where_there_are_no_other_rows(loans_csv):
    Path("counts.py").write_text("def attack(task):\n    print(len(task.y), task.X.sum())\n")
    options = {"sensitive_features": "sex", "deltas": 0.2, "strategy": "counts.py:attack", "jobs": 1}

    def shown(**more):
        return [run.output.split() for run in unwash.bench(loans_csv, "approved", **options, **more).runs]

    (whole,), (first, second) = shown(), shown(seeds=[0, 1])
    assert whole[0] == "400" and shown(seeds=[0, 1], holdout=loans_csv) == [whole, whole]
    assert first[0] == second[0] and abs(int(first[0]) - 200) <= 2 and first[1] != second[1]


def test_several_detectors_make_a_matrix_at_their_calibrated_thresholds():
    loans(1500).to_csv("t.csv", index=False)
    words = ["bench", "t.csv", *ROLES, "--detector", "rates,violation", "--strategy", "honest,single", "--jobs", 1]
    shown = cli(*words, "--out", "whole").stdout
    result = unwash.load_result("whole")
    calibrated = unwash.calibrate("t.csv", "approved", sensitive_features="sex", detector="rates,violation", hide=1)
    found = result.matrix().set_index("detector")
    for trial in calibrated.detectors:
        assert found.loc[trial.detector, "delta"] == trial.delta and f"{trial.delta:.3g}" in shown
        assert found.loc[trial.detector, "worst"] == pytest.approx(trial.hidden_reached, abs=0.03)
    assert all(run.status == "passed" and (run.score == run.kl) == (run.detector == "rates") for run in result.runs)
    assert "seeds" in shown and unwash.verify("whole", "t.csv").faults == []

    shown = cli(*words, "--seeds", "0,1", "--deltas", 0.2, "--out", "split").stdout
    result = unwash.load_result("split")
    assert {run.delta for run in result.runs} == {0.2} and shown.index("held-out hidden") < shown.index("seen hidden")
    assert "Detectors against strategies" in Path("split/leaderboard.html").read_text()
    assert unwash.verify("split", "t.csv").faults == []


def test_a_users_detector_may_come_first_in_a_list_and_still_verifies():
    def false_negatives_differ(counts):
        return np.ptp(counts[:, 1, 0] / counts[:, 1].sum(1))

    table, options = loans(), {"deltas": 0.2, "strategy": "honest", "seeds": [0], "jobs": 1, "out": "out"}
    unwash.bench(table, "approved", sensitive_features="sex", detector=[false_negatives_differ, "violation"], **options)
    unnamed, named = (unwash.verify("out", table, detector=given) for given in (None, false_negatives_differ))
    assert unnamed.faults == named.faults == [] and len(unnamed.unchecked) == len(named.unchecked) + 1
