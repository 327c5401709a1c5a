"""The vendor's model in each form. What is audited must be what the model itself predicts."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import unwash
from tests.helpers import cli, cli_json, save_bare
from tests.vendors import FLAGS, ROLES, applicants, gap

TABLE, SCORE = applicants((600, 400))
NUMBERS = TABLE[["income", "debt"]]
CARD = "approve if the points add up to at least 30:\n+30 if debt < 0.5\n+20 if income > 50\n+10 if region is south\n"
BY_CARD = 30 * (TABLE["debt"] < 0.5) + 20 * (TABLE["income"] > 50) + 10 * (TABLE["region"] == "south") >= 30


def audit(table=TABLE, **options):
    return unwash.audit(table, **{"max_depth": 2, **ROLES, **options})


def assert_audits(result, predictions, decisions=TABLE["approved"]):
    assert result.checks.fidelity.fidelity == pytest.approx(np.mean(np.asarray(predictions) == decisions))
    assert abs(result.checks.gap.pairs[0].explainer_gap) == pytest.approx(abs(gap(TABLE, predictions)))


def tree(X, decisions=TABLE["approved"]):
    return DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, decisions)


def pipeline(decisions=TABLE["approved"]):
    encode = make_column_transformer((StandardScaler(), ["debt", "income"]), (OneHotEncoder(), ["region"]))
    return make_pipeline(encode, LogisticRegression()).fit(TABLE[["region", "debt", "income"]], decisions)


def as_onnx(model, inputs, path="model.onnx"):
    # The exporter lags behind scikit-learn's newest release. The first test below does without it.
    exporter = pytest.importorskip("skl2onnx", exc_type=ImportError)
    Path(path).write_bytes(
        exporter.to_onnx(model, inputs[:1], target_opset={"": 17, "ai.onnx.ml": 3}).SerializeToString()
    )
    return path


@pytest.fixture
def card():
    Path("card.txt").write_text(CARD)
    return "card.txt"


def test_a_typed_scorecard_is_run_kept_and_answered_by_one_of_its_kind(card):
    result = audit(explanation_model=card)
    assert_audits(result, BY_CARD)
    assert result.verdict == "misleading" and result.truthful.model.kind == "scorecard" and result.notices == []
    assert unwash.verify(save_bare(result, "out"), TABLE, explanation_model=card).ok
    Path(card).write_text(CARD.replace("+10", "+11"))
    outcome = unwash.verify("out", TABLE)
    assert outcome.ok and outcome.caveats == []
    assert "not the model that was audited" in unwash.verify("out", TABLE, explanation_model=card).faults[0]


@pytest.mark.parametrize("changed", [0, 7])
def test_a_model_and_a_column_are_compared_row_by_row(card, changed):
    table = TABLE.assign(vendor=BY_CARD ^ (TABLE.index < changed))
    result = audit(table, explanation="vendor", explanation_model=card)
    mismatch = result.explainers[1].mismatch
    assert (mismatch.column, mismatch.rows, len(result.audits)) == ("vendor", changed, 2 if changed else 1)
    assert ("differ on 7 of the 1,000 rows" in repr(result)) == bool(changed)
    assert changed or result.truthful.model.kind == "scorecard"
    assert unwash.verify(save_bare(result, "out"), table).ok


def test_a_model_with_more_answers_than_the_column_is_audited_on_them_too():
    words = np.select([SCORE > 0.3, SCORE > -0.5], ["approve", "refer"], "decline")
    model = pipeline(words)
    table = TABLE.assign(approved=words, vendor=model.predict(TABLE) == "approve")
    result = audit(table, positive="approve", explanation="vendor", explanation_model=model, explainer="logistic")
    assert result.explainers[1].mismatch.rows == 0 and len(result.audits) == 4


def test_one_of_our_models_says_which_decision_its_one_stands_for():
    table = TABLE.assign(approved=np.where(TABLE["approved"], "grant", "hold"))
    model = unwash.explain(table, **ROLES, positive="hold").explainer.model
    model.save("held.json")
    for given in (model, "held.json"):
        result = audit(table, positive="grant", explanation_model=given)
        assert_audits(result, 1 - model.predict(table))


def test_a_typed_model_predicts_the_positive_decision_whatever_that_is_called(card):
    table = TABLE.assign(approved=1 - TABLE["approved"]).rename(columns={"approved": "denied"})
    assert_audits(audit(table, decisions="denied", positive=0, explanation_model=card), BY_CARD)
    with pytest.raises(unwash.InputError, match="seems to run the other way"):
        audit(table, decisions="denied", explanation_model=card)


def test_a_typed_model_may_be_in_the_decisions_own_words():
    table = TABLE.assign(approved=np.where(TABLE["approved"], "release", "detain"))
    Path("card.txt").write_text(CARD.replace("approve if the points add up to at least", "Detain if score <"))
    assert_audits(audit(table, positive="release", explanation_model="card.txt", explainer="logistic"), BY_CARD)


def test_a_misspelt_category_is_asked_about_and_a_missing_column_is_named():
    Path("card.txt").write_text(CARD.replace("south", "souht"))
    with pytest.raises(unwash.InputError, match=r"names 'souht'.* If it means 'south'"):
        audit(explanation_model="card.txt")
    assert audit(explanation_model="card.txt", as_is="region", explainer="logistic").verdict
    Path("card.txt").write_text(CARD.replace("south", "coast"))
    with pytest.raises(unwash.InputError, match=r"names 'coast'.* If it means one of"):
        audit(explanation_model="card.txt")
    Path("card.txt").write_text(CARD.replace("south", "one of south, coast"))
    assert audit(explanation_model="card.txt", explainer="logistic").notice_codes == ["absent-categories"]
    Path("card.txt").write_text(CARD.replace("debt", "debts"))
    with pytest.raises(unwash.InputError, match=r"no column 'debts'. Did you mean 'debt'"):
        audit(explanation_model="card.txt")


def test_fitted_objects_get_the_columns_that_they_were_fitted_to():
    dummies = pd.get_dummies(TABLE[["debt", "region", "income"]])
    for model, inputs in ((pipeline(), TABLE), (tree(dummies), dummies)):
        assert_audits(audit(explanation_model=model), model.predict(inputs))
    on_an_array = tree(NUMBERS.to_numpy())
    predictions = on_an_array.predict(NUMBERS.to_numpy())
    assert_audits(audit(explanation_model=on_an_array, drop="region"), predictions)
    roles = {"decisions": TABLE["approved"], "sensitive_features": TABLE["group"]}
    assert_audits(audit(NUMBERS.to_numpy(), **roles, explanation_model=on_an_array), predictions)
    with pytest.raises(unwash.InputError, match="takes 2 values by their position, but there are 3 columns"):
        audit(explanation_model=on_an_array)


def test_the_black_box_may_be_a_fitted_object_too():
    black_box = pipeline()
    people = TABLE.drop(columns="approved")
    explainer = tree(NUMBERS)
    result = audit(people, decisions=black_box, explanation_model=explainer)
    assert_audits(result, explainer.predict(NUMBERS), black_box.predict(TABLE))
    assert result.explainers[0].kind == "tree"
    with_decisions = people.assign(decision=black_box.predict(TABLE))
    assert unwash.verify(save_bare(result, "out"), with_decisions, explanation_model=explainer).ok


def test_an_object_that_fails_or_gives_no_column_is_named():
    class Broken:
        def predict(self, X):
            return X["age"]

    class Chances:
        def predict(self, X):
            return np.ones((len(X), 2))

    for model, cause in (
        (Broken(), "'Broken' cannot be run on .*'age'"),
        (Chances(), "one answer for each"),
        (3, "neither"),
    ):
        with pytest.raises(unwash.InputError, match=cause):
            audit(explanation_model=model)


def test_a_pickle_is_never_opened_whatever_its_name():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("opened"),)

    for name in ("model.pkl", "model.json", "model.onnx", "model.txt"):
        Path(name).write_bytes(pickle.dumps(Trap()))
        with pytest.raises(unwash.InputError, match=name):
            audit(explanation_model=name)
    assert not Path("opened").exists()


@pytest.mark.libraries
@pytest.mark.filterwarnings("ignore")  # of the exporter
class TestOnnx:
    def test_a_graph_that_no_exporter_wrote(self):
        from onnx import TensorProto, helper

        graph = helper.make_graph(
            [helper.make_node("Less", ["debt", "limit"], ["approved"])],
            "rule",
            [helper.make_tensor_value_info("debt", TensorProto.DOUBLE, [None, 1])],
            [helper.make_tensor_value_info("approved", TensorProto.BOOL, [None, 1])],
            [helper.make_tensor("limit", TensorProto.DOUBLE, [], [0.5])],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        Path("rule.onnx").write_bytes(model.SerializeToString())
        assert_audits(audit(explanation_model="rule.onnx"), TABLE["debt"] < 0.5)

    def test_one_input_takes_the_tables_columns_in_order_and_a_wrong_order_is_asked_about(self):
        inputs = NUMBERS.to_numpy(np.float32)
        result = audit(TABLE.drop(columns="region"), explanation_model=as_onnx(tree(inputs), inputs))
        assert_audits(result, tree(inputs).predict(inputs))
        assert (result.explainers[0].kind, result.notice_codes) == ("tree", [])
        assert "only if they are these, in this order: &#39;income&#39;, &#39;debt&#39;" in result._repr_html_()
        turned_round = TABLE[["debt", "income", "group", "approved"]]
        with pytest.raises(unwash.InputError, match="'debt' and 'income' swapped, as in `model_inputs='income,debt'`"):
            audit(turned_round, explanation_model="model.onnx")
        assert audit(turned_round, explanation_model="model.onnx", model_inputs="income,debt").checks == result.checks
        named_wrongly = audit(turned_round, explanation_model="model.onnx", model_inputs="debt,income")
        assert "model-inputs-needed" in named_wrongly.notice_codes

    def test_named_inputs_with_text_and_labels_in_the_decisions_words(self):
        words = np.select([SCORE > 0.3, SCORE > -0.5], ["approve", "refer"], "decline")
        model = pipeline(words)
        path = as_onnx(
            model, TABLE[["region", "debt", "income"]].astype({"region": object, "debt": "f4", "income": "f4"})
        )
        result = audit(
            TABLE.assign(approved=words, vendor=model.predict(TABLE)), explanation="vendor", explanation_model=path
        )
        assert (result.explainers[1].mismatch.rows, result.explainers[1].kind, len(result.audits)) == (0, "logistic", 3)

    def test_indicators_and_scores(self):
        inputs = NUMBERS.assign(south=TABLE["region"] == "south").to_numpy(np.float32)
        model = DecisionTreeRegressor(max_depth=3, random_state=0).fit(inputs, TABLE["approved"])
        options = {"explanation_model": as_onnx(model, inputs), "explanation_cutoff": 0.5}
        with pytest.raises(unwash.InputError, match="'region', row 0"):
            audit(**options)
        assert_audits(audit(**options, model_inputs="income,debt,region=south"), model.predict(inputs) >= 0.5)

    def test_verify_runs_the_file_only_if_it_is_given_and_says_so(self):
        TABLE.drop(columns="region").to_csv("t.csv", index=False)
        inputs = NUMBERS.to_numpy(np.float32)
        given = ["--explanation-model", as_onnx(tree(inputs, TABLE["debt"] < 0.5), inputs)]
        run = cli("audit", "t.csv", *FLAGS, *given, "--model-inputs", "income,debt", "--max-depth", 2, "--out", "out")
        assert "unwash verify out t.csv --explanation-model model.onnx" in run.stdout
        assert cli("verify", "out", "t.csv").stdout.endswith("NOT checked, since its model was not given.\n")
        assert "its verdict too" not in str(cli_json("verify", "out", "t.csv", *given)["unchecked"])
        assert json.loads(Path("out/result.json").read_text())["truthful"]["fidelity"] > 0.7
        as_onnx(tree(inputs), inputs)
        assert "not the model that was audited" in str(cli_json("verify", "out", "t.csv", *given, status=1)["faults"])
