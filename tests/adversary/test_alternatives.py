"""The finding on an alternative, where the truth is known, and the frontier beside fairlearn's."""

import numpy as np
import pandas as pd
import pytest

import unwash
from adversary.alternatives.rows import Split
from benchmarks.alternatives import authors_arguments, beside_peers
from benchmarks.known_alternatives import POPULATIONS, needless_gap, times_found, tiny_outcomes
from tests.helpers import read


@pytest.mark.parametrize("cases", [20, pytest.param(250, marks=pytest.mark.slow)])
def test_enumeration_never_contradicts_a_proof_and_none_exists_is_said_where_it_holds(cases):
    outcomes = pd.DataFrame(tiny_outcomes(cases, seed=cases))
    assert not outcomes["is_contradicted"].any()
    assert outcomes["none_exists"][~outcomes["has_a_mixture"]].mean() >= 0.9
    assert outcomes["has_a_labelling"].mean() > 0.15


@pytest.mark.slow
@pytest.mark.parametrize(("truth", "least", "most"), [("none", 0, 0.07), ("plain", 0.9, 1)])
def test_found_is_rare_without_an_alternative_and_usual_with_a_plain_one(truth, least, most):
    populations = [population for name, population in POPULATIONS.items() if name.startswith(truth)]
    assert least <= sum(times_found(population, 50, seed=2) for population in populations) / 200 <= most


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["adult", "bank"])
def test_one_model_is_as_accurate_as_fairlearns_mixture(reference, dataset):
    assert beside_peers(authors_arguments(reference, dataset, "dnn"), None, repeats=1)["lead on fairlearn"] > -0.003


def test_the_held_out_rows_play_no_part_in_fitting_or_in_choosing():
    arguments = needless_gap(np.random.default_rng(0), 2, by_proxy=True)
    before = unwash.alternatives(**arguments)
    suing = read(arguments["X"], arguments["outcome"], arguments["sensitive_features"])[0].suing
    kept_back = Split.of(suing, seed=0, keep_back=True).kept_back
    arguments["X"].iloc[kept_back] = arguments["X"].iloc[kept_back[::-1]].to_numpy()
    arguments["decisions"][kept_back] = arguments["decisions"][kept_back[::-1]]
    after = unwash.alternatives(**arguments)
    assert [model.fitted for model in after.frontier] == [model.fitted for model in before.frontier]
    assert after.best.model.to_dict()["terms"] == before.best.model.to_dict()["terms"]
    assert (before.finding, after.finding) == ("found", "open") and len(kept_back) == after.held_out.rows
