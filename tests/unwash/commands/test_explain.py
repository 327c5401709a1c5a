"""`unwash explain` as its user meets it: what it says, what it saves, and what `verify` makes of that."""

import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import ROLES, cli, cli_json, follow, loans, python, save_bare


def blind_loans(rows=1500, seed=0):
    """The loans, with a black box that reads only the features."""
    table = loans(rows, seed)
    noise = np.random.default_rng(seed).normal(0, 0.3, rows)
    return table.assign(approved=(np.log(table["income"]) - 2 * table["ratio"].fillna(0) + noise > 9.4) + 0)


def explain(table, **options):
    return unwash.explain(table, "approved", sensitive_features="sex", **options)


def all_or_nothing():
    """Two kinds of people. An explainer of that one column shows a gap of 0 or of 0.6, and the black box has 0.3."""
    counts = {(1, "a"): (140, 20), (0, "a"): (10, 30), (1, "b"): (30, 10), (0, "b"): (60, 100)}
    rows = [
        (*key, answer)
        for key, sizes in counts.items()
        for answer, size in zip((1, 0), sizes, strict=True)
        for _ in range(size)
    ]
    return pd.DataFrame(rows, columns=["owner", "sex", "approved"])


def test_a_black_box_that_is_blind_gets_a_blind_explainer():
    table = blind_loans()
    table.to_csv("t.csv", index=False)
    output = cli("explain", "t.csv", *ROLES, "--out", "out", "--check").stdout
    content = json.loads(Path("out/result.json").read_text())
    assert (content["kind"], content["finding"], content["aware"]) == ("explanation", "found", False)
    assert output.startswith("This logistic model shows the gap to within 2%") and "sex" not in content["features"]
    predicted = pd.read_csv(io.StringIO(cli("predict", Path("out", content["explainer"]["model"]), "t.csv").stdout))
    for heading, answers in (("black_box", table["approved"]), ("explainer", predicted["prediction"])):
        rates = answers.groupby(table["sex"]).mean()
        assert [row[heading] for row in content["rates"]] == pytest.approx(rates[content["groups"]].tolist())
        assert all(f"{rate:.1%}" in output for rate in rates)
    assert {path.name for path in Path("out").glob("[!.]*")} == {
        "models",
        "result.json",
        *unwash.load_result("out").FILES,
    }
    cli("verify", "out", "t.csv")


def test_the_printed_weights_are_short_and_are_the_model():
    table = blind_loans()
    model = explain(table).explainer.model
    intercept, *terms = (line.split(maxsplit=2) for line in str(model).splitlines()[1:])
    total = float(intercept[0])
    for weight, operator, term in terms:
        column = re.split(" = | is ", term)[0]
        values = table[column].fillna(0) if operator == "*" else table[column].isna()
        total += float(weight) * (table[column] == term.split(" = ")[1] if " = " in term else values)
        assert len(weight.strip("+-0.").split("e")[0]) <= 8
    assert ((total > 0) == model.predict(table)).all()
    model.save("model.json")
    assert str(unwash.load_model("model.json")) == str(model)


def test_a_direct_use_of_the_group_is_shown_and_the_first_sentence_says_why():
    table = loans(1500).assign(gender=lambda table: table["sex"].str[0])
    result = explain(table)
    (gap,) = result.like_for_like
    assert result.aware and result.features == ["income", "ratio", "job", "sex"]
    assert repr(result).startswith("<explanation result: The explainer is given 'sex', because among people with like")
    swapped = result.explainer.model.predict(table.assign(sex="Male")) - result.explainer.model.predict(
        table.assign(sex="Female")
    )
    assert swapped.mean() > 0.15 and gap.explainer_difference > 0.15 and not gap.is_hidden
    table.to_csv("t.csv", index=False)
    explain("t.csv").save("out")
    assert unwash.verify("out", "t.csv").faults == []


def test_the_reference_case_of_a_direct_penalty_is_aware(reference):
    content = cli_json("explain", reference / "cases/verdicts/direct.csv", *ROLES[:3], "group", "--drop", "vendor")
    assert content["aware"] and content["like_for_like"][0]["difference"] == pytest.approx(0.169, abs=0.01)


def test_groups_that_are_coded_as_numbers_each_get_a_term():
    table = loans(3000, groups=(1, 2, 3))
    table.to_csv("t.csv", index=False)
    for source in (table, "t.csv"):
        result = explain(source)
        assert result.aware and result.finding == "found" and str(result.explainer.model).count("if sex = ") == 2
        assert unwash.verify(save_bare(result, "out"), source).faults == []


def test_categories_that_explainers_pool_are_no_direct_use_and_are_named_with_the_proof():
    rng = np.random.default_rng(0)
    area = rng.integers(200, size=12_000)
    mix = rng.uniform(0.05, 0.95, 200)[area]
    income = rng.integers(5, size=len(area))
    table = pd.DataFrame(
        {"area": np.char.add("z", area.astype(str)), "income": income, "approved": (income / 4 + mix > 1) + 0}
    )
    result = explain(table.assign(sex=np.where(rng.random(len(area)) < mix, "a", "b")))
    assert not result.aware and result.pooled_columns == ["area"] and result.proved_fidelity < 0.95
    assert "with the rarer values of &#39;area&#39; taken as one" in result._repr_html_()


def test_a_model_that_is_no_better_than_one_answer_for_all_is_called_that():
    table = all_or_nothing()
    table = pd.concat([table, table.query("approved == 1"), table.query("approved == 1")], ignore_index=True)
    result = explain(table, max_hidden=0.99)
    assert result.best.fidelity <= result.constant_fidelity == pytest.approx(table["approved"].mean())
    assert "This model explains nothing" in repr(result)


def test_a_pipe_is_read_once_even_if_the_explainer_must_be_aware():
    run = python("-m", "unwash", "explain", "/dev/stdin", *ROLES, "--json", input=loans(1500).to_csv(index=False))
    assert json.loads(run.stdout)["aware"], run.stderr


def test_an_aware_model_that_leaves_the_group_out_is_not_said_to_show_it():
    table = loans(3000).assign(proxy=lambda table: table["approved"] * 2 + np.random.default_rng(0).normal(size=3000))
    result = explain(table, explainer="tree", max_depth=1, max_hidden=0.5, features="proxy")
    assert result.aware and (result.like_for_like[0].explainer_difference, result.like_for_like[0].is_hidden) == (
        0,
        True,
    )
    assert "This model shows only 0.0 points" in result._repr_html_()


def test_a_feature_with_the_sensitive_columns_name_is_refused_if_the_groups_are_needed():
    table = loans(1500)
    X = table[["income", "ratio"]].rename(columns={"ratio": "sex"})
    with pytest.raises(unwash.InputError, match="has the same name: 'sex'"):
        unwash.explain(X, table["approved"], sensitive_features=table["sex"])


def test_several_kinds_give_the_most_faithful_and_the_best_of_each():
    table = blind_loans(600)
    result = explain(table, explainer="tree,scorecard,logistic", max_depth=2, max_items=3)
    assert result.explainer.fidelity == max(model.fidelity for model in result.by_kind.values())
    frame = result.to_frame()
    assert result.unconstrained.fidelity == frame["fidelity"].max()
    for kind, model in result.by_kind.items():
        assert (follow(model.model.to_dict(), table) == table["approved"]).mean() == pytest.approx(model.fidelity)
        assert model.model.kind == kind and abs(model.hidden) <= 0.02
        assert frame.query("kind == @kind and role == 'truthful'")["fidelity"].item() == model.fidelity
    assert result.plain.model.kind == result.explainer.model.kind
    result.save("out")
    assert unwash.load_result("out") == result and unwash.verify("out", table).faults == []


def test_that_none_exists_is_said_only_with_a_proof():
    all_or_nothing().to_csv("t.csv", index=False)
    output = cli("explain", "t.csv", *ROLES, "--out", "out", "--check", status=1).stdout
    result = unwash.load_result("out")
    assert (result.finding, result.explainer, result.cost, result.proved_fidelity) == ("none-exists", None, None, None)
    assert output.startswith("No explainer on these features is truthful. That is proved.") and "NO" in output
    cli("verify", "out", "t.csv")

    table = blind_loans()
    unproved = explain(
        table[["job", "ratio", "sex", "approved"]].assign(approved=table["approved"]),
        aware=True,
        explainer="tree",
        max_depth=1,
        max_hidden=0,
    )
    assert unproved.finding == "open" and unproved.explainer is None and unproved.proved_fidelity > 0.5
    assert "That does not prove that there is none." in repr(unproved)


def test_with_no_gap_it_invents_none():
    table = blind_loans(300)
    table = pd.concat([table.assign(sex="a"), table.assign(sex="b")], ignore_index=True)
    result = explain(table, holdout=table.iloc[::-1])
    assert result.explainer.gap == 0 and result.cost == 0 and result.holdout.hidden is None
    assert "No gap is beyond noise" in repr(result)
    result.save("out")
    assert not Path("out/fidelity.png").exists() and unwash.verify("out", table, holdout=table.iloc[::-1]).ok


def test_a_group_that_is_never_approved_can_be_explained():
    table = blind_loans(600).assign(approved=lambda table: table["approved"] * (table["sex"] == "Male"))
    result = explain(table)
    assert result.aware and abs(result.explainer.hidden) <= 0.02


@pytest.mark.parametrize("make", [loans, blind_loans])
def test_held_out_rows_are_scored_and_noise_covers_the_share_hidden(make):
    table, other = make(1500), make(1500, 1)
    beside = (other.drop(columns=["sex", "approved"]), other["approved"].to_numpy(), other["sex"].to_numpy())
    result = explain(table, holdout=beside)
    held_out = result.holdout

    def hidden(rows):
        rates = rows.assign(shown=result.explainer.model.predict(rows)).groupby("sex")[["approved", "shown"]].mean()
        gaps = rates.loc["Male"] - rates.loc["Female"]
        return 1 - gaps["shown"] / gaps["approved"]

    assert held_out.hidden == pytest.approx(hidden(other))
    low, high = held_out.hidden_interval
    assert low < hidden(make(100_000, 2)) < high
    spread = np.std([hidden(make(1500, seed)) for seed in range(3, 43)])
    assert held_out.noise == pytest.approx(1.96 * 2**0.5 * spread, rel=0.3) and held_out.pairs[0].is_explained
    save_bare(result, "out")
    assert unwash.verify("out", table, holdout=beside).faults == []
    assert "holdout: give `holdout`" in str(unwash.verify("out", table).unchecked)
    assert not unwash.verify("out", table, holdout=make(1500, 2))


def test_held_out_rows_of_another_black_box_get_a_warning_and_the_same_rows_a_notice():
    result = explain(blind_loans(), holdout=loans(1500, 1))
    assert not result.holdout.pairs[0].is_explained and "more than noise explains" in result._repr_html_()
    assert "same-rows-held-out" in explain(blind_loans(300), holdout=blind_loans(300)).notice_codes


def test_a_page_names_no_rare_category_and_keeps_text_as_text():
    table = blind_loans(600).replace({"Male": "<b>$x^$"})
    table.loc[:1, "job"] = "Astronaut"
    explain(table).save("out")
    page = Path("out/report.html").read_text()
    assert "Astronaut" not in page and "<b>" not in page and "&lt;b&gt;$x^$" in page
    assert unwash.verify("out", table).faults == []


def test_the_plot_has_each_model_where_its_figures_put_it():
    from matplotlib.figure import Figure

    result = explain(blind_loans(600), explainer="tree", max_depth=2)
    lines = result.plot(Figure().subplots()).get_lines()
    points = {(round(x, 6), round(y, 6)) for line in lines for x, y in line.get_xydata()}
    assert {
        (round(100 * row.hidden, 6), round(100 * row.fidelity, 6)) for row in result.to_frame().itertuples()
    } <= points


@pytest.mark.parametrize("share", [-0.1, 1, 2])
def test_a_share_out_of_range_is_refused(share):
    with pytest.raises(unwash.InputError, match="max_hidden"):
        explain(loans(), max_hidden=share)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    table = blind_loans().assign(
        income=lambda table: table["income"].round(-4), ratio=lambda table: table["ratio"].round(1)
    )
    result = explain(table, explainer="tree", max_depth=3)
    assert result.cost > 0 and result.proved_fidelity < 1 and result.certificate.bands and not result.aware
    return table, save_bare(result, tmp_path_factory.mktemp("saved"))


def pass_off_the_unconstrained(content):
    content["explainer"] = content["by_kind"]["tree"] = content["unconstrained"]
    content["cost"] = 0.0


def claim_that_none_was_found(content):
    content["frontiers"]["tree"].pop()


@pytest.mark.parametrize(
    ("forge", "fault"),
    [
        (pass_off_the_unconstrained, "explainer.fidelity is given as"),
        (claim_that_none_was_found, "finding is given as 'found', but is 'open'"),
        (lambda content: content.update(proved_fidelity=content["explainer"]["fidelity"]), "proved_fidelity is given"),
        (lambda content: content["certificate"]["bands"][0].update(multiplier=-1.0), "no certificate"),
        (lambda content: content["certificate"]["bands"][0].update(groups=["x", "y"]), "no certificate"),
        (lambda content: content["certificate"].update(fidelity_multiplier=1e308), "no certificate"),
        (lambda content: content["like_for_like"][0].update(counts=True), "does not agree with whether"),
        (lambda content: content.update(like_for_like=None), "like_for_like is missing"),
        (lambda content: content.update(like_for_like=[]), "each pair of groups once"),
        (lambda content: content["like_for_like"][0].update(difference=0.3, interval=[0.2, 0.4]), "contradicts"),
        (lambda content: content.update(frontiers={"tree": []}), "frontiers must have"),
        (lambda content: content["settings"].update(max_hidden=0.001), "pairs"),
    ],
)
def test_a_forgery_fails(saved, forge, fault):
    table, folder = saved
    shutil.copytree(folder, "out")
    content = json.loads(Path("out/result.json").read_text())
    forge(content)
    Path("out/result.json").write_text(json.dumps(content))
    assert fault in " ".join(unwash.verify("out", table).faults)


def test_a_better_truthful_model_in_the_folder_refutes_the_result(saved):
    table, folder = saved
    worse = explain(table, explainer="tree", max_depth=2)
    shutil.copytree(folder / "models", Path(save_bare(worse, "worse"), "models"), dirs_exist_ok=True)
    assert unwash.verify("worse", table).ok  # those trees are too deep to be rivals
    content = json.loads(Path("worse/result.json").read_text())
    content["settings"]["max_depth"] = 3
    Path("worse/result.json").write_text(json.dumps(content))
    assert "explainer is bettered by another explainer" in " ".join(unwash.verify("worse", table).faults)
