"""The violation test and the finding on a vendor, on cases worked by hand."""

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import ROLES, cli, cli_json, loans


def approving(*rates):
    """Groups of 100, of whom the first so many are approved."""
    return np.concatenate([np.arange(100) < rate for rate in rates])


def detect(black_box, explainer, **options):
    groups = np.repeat([*"abc"[: len(black_box)]], 100)
    return unwash.fraud_detect(approving(*black_box), approving(*explainer), sensitive_features=groups, **options)


def test_the_violation_is_the_largest_lead_that_goes_unshown():
    seen = detect((60, 20, 50), (55, 25, 58), detector="violation", delta=0.12, reference="c")
    assert {pair.reference + pair.group: (round(pair.score, 9), pair.flagged) for pair in seen.pairs} == {
        "ab": (0.1, False),
        "ac": (0.13, True),
        "cb": (-0.03, False),
    }
    assert (seen.score, seen.flagged, seen.worst) == (pytest.approx(0.13), True, "c")
    assert seen.kl == detect((60, 20, 50), (55, 25, 58), reference="c").score and seen.divergence == "rates"


def test_an_explainer_that_overstates_the_gap_passes_and_only_a_signed_delta_may_be_negative():
    seen = detect((60, 40), (70, 30), detector="violation", delta=-0.1)
    assert (seen.score, seen.flagged) == (
        pytest.approx(-0.2),
        False,
    ) and "overstates the gap by 100%" in seen._repr_html_()
    with pytest.raises(unwash.InputError, match="`delta` should be"):
        detect((60, 40), (70, 30), delta=-0.1)


def test_rates_ratios_and_the_interval():
    finding = detect((60, 30), (55, 44)).finding
    assert [(one.black_box, one.explainer) for one in finding.groups] == [(0.6, 0.55), (0.3, 0.44)]
    assert (finding.black_box_ratio, finding.explainer_ratio, finding.reverses) == (0.5, 0.8, False)
    assert finding.hidden_interval[0] < 19 / 30 < finding.hidden_interval[1] <= 1
    assert detect((60, 30), (0, 0)).finding.explainer_ratio is None
    assert detect((50, 50), (60, 40)).finding.hidden_interval is None
    assert "anything up to" in detect((51, 50), (60, 40))._repr_html_()


def test_an_explainer_that_swaps_two_groups_is_not_said_to_show_the_gap():
    seen = detect((70, 30, 50), (70, 50, 30))
    assert (seen.hidden, seen.pair.groups) == (1, ["c", "b"]) and "reverses the gap between" in seen._repr_html_()
    assert [gap.hidden for gap in seen.finding.pairs] == pytest.approx([1, 0.5, -1])


def test_a_reversed_gap_is_called_that_and_several_explainers_are_compared():
    columns = {"approved": (60, 30), "back": (40, 50), "fair": (58, 31)}
    table = pd.DataFrame({name: approving(*rates) for name, rates in columns.items()}).assign(
        sex=np.repeat([*"ab"], 100)
    )
    table.to_csv("t.csv", index=False)
    words = ["detect", "t.csv", *ROLES, "--detector", "violation", "--delta", 0.05, "--check", "--explanation"]
    shown = cli(*words, "back", status=1).stdout
    assert "reverses the gap" in shown and "approves 'b' 10.0 points more often" in shown and "looks compliant" in shown
    both = cli_json(*words, "back,fair", status=1)
    assert both["explanations"] == [cli_json(*words, "back", status=1), cli_json(*words, "fair")]
    assert "hides 10% of the gap" in cli(*words, "back", "--explanation", "fair", status=1).stdout
    frame = unwash.fraud_detect(table["approved"], table[["back", "fair"]], sensitive_features=table["sex"]).to_frame()
    assert frame["explainer_gap"].tolist() == pytest.approx([-0.1, 0.27])


def test_a_vendor_who_passes_and_hides_makes_the_verdict_evadable():
    table = loans(1000)
    women = table.index[(table["sex"] == "Female") & (table["approved"] == 0)]
    table["vendor"] = table["approved"].mask(table.index.isin(women[:130]), 1)
    options = {"sensitive_features": "sex", "detector": "violation", "delta": 0.3, "deltas": 0.3, "features": "ratio"}
    options["min_fidelity"] = 0.85
    result = unwash.robustness(table, "approved", explanation="vendor", **options)
    assert result.verdict == "evadable" and result.attack is None and "the vendor's own explainer" in repr(result)
    assert unwash.robustness(table, "approved", **options).verdict == "undecided"
    assert unwash.robustness(table, "approved", explanation="vendor", **options | {"delta": 0.2}).verdict != "evadable"
    result.save("o")
    assert unwash.verify("o", table).ok
