"""An option is declared once. The flags, the signatures, the docstrings and the reference page agree with that."""

import doctest
import inspect
import typing

import pytest

import rashomon
import unwash
from adversary.audit.comparison import DEFAULT_DETECTORS
from tests.helpers import ROOT, cli
from unwash.cli.reference import reference_page
from unwash.commands import COMMANDS
from unwash.options.commands import CalibrationSettings, ExplainOptions, PredictOptions, RangeOptions, RangeSettings
from unwash.options.declaration import REQUIRED

WITH_A_FUNCTION = [command for command in COMMANDS if hasattr(unwash, command.function)]
FUNCTIONS = [getattr(unwash, name) for name in unwash.__all__ if inspect.isfunction(getattr(unwash, name))]
FUNCTIONS += [unwash.Model.predict, unwash.Model.predict_proba, unwash.Model.chance_of_positive]


def keywords_of(options):
    return {declared.keyword: declared for declared in options.declared() if declared.form != "flag"}


def assert_defaults_agree(function, declarations):
    """A default of None stands for the declared one, which a signature cannot show if it is a list."""
    for name, parameter in inspect.signature(function).parameters.items():
        if name in declarations and parameter.kind is parameter.KEYWORD_ONLY and name != "sensitive_features":
            declared = declarations[name]
            if declared.default is REQUIRED and declared.form != "argument":
                assert parameter.default is parameter.empty, name
            else:
                assert parameter.default is None or declared.default in (parameter.default, [parameter.default]), name


@pytest.mark.parametrize("command", WITH_A_FUNCTION, ids=lambda command: command.name)
def test_a_signature_names_exactly_the_declared_options(command):
    function = getattr(unwash, command.function)
    declarations = keywords_of(command.options_class)
    assert set(inspect.signature(function).parameters) == set(declarations)
    assert_defaults_agree(function, declarations)


def test_a_model_predicts_with_the_options_of_the_command():
    declarations = keywords_of(PredictOptions)
    assert {*inspect.signature(unwash.Model.predict).parameters} - {"self"} == {*declarations} - {"model"}
    assert {*inspect.signature(unwash.Model.chance_of_positive).parameters} - {"self"} == {*declarations} - {
        "model",
        "seed",
    }
    assert_defaults_agree(unwash.Model.predict, declarations)


def test_the_estimators_have_the_declared_defaults():
    declarations = keywords_of(RangeOptions)
    assert set(unwash.EvasiveClassifier().get_params()) - set(declarations) == {"delta"}
    assert_defaults_agree(unwash.EvasiveClassifier.__init__, declarations)
    declarations = keywords_of(ExplainOptions)
    assert set(unwash.TruthfulExplainer().get_params()) <= set(declarations)
    assert_defaults_agree(unwash.TruthfulExplainer.__init__, declarations)


def test_the_declarations_agree_with_the_search():
    assert RangeSettings().size_limits == rashomon.SizeLimits()
    assert RangeSettings(**vars(rashomon.MAX_SIZE_LIMITS)).size_limits == rashomon.MAX_SIZE_LIMITS
    for name, largest in vars(rashomon.MAX_SIZE_LIMITS).items():
        with pytest.raises(unwash.InputError, match=f"`{name}` should be less than or equal to {largest}"):
            RangeSettings.of(**{name: largest + 1})
    assert CalibrationSettings().detector == DEFAULT_DETECTORS


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_a_signature_is_typed_and_its_docstring_describes_each_parameter(function):
    names = [name for name in inspect.signature(function).parameters if name != "self"]
    manual = inspect.getdoc(function)
    assert set(typing.get_type_hints(function)) == {*names, "return"}
    assert [name for name in names if f"\n    {name}: " not in manual] == []
    assert "\nReturns:\n" in manual and "\nExample:\n" in manual


@pytest.mark.full_effort
@pytest.mark.parametrize(
    "documented",
    [*FUNCTIONS, unwash.Model, unwash.EvasiveClassifier, unwash.TruthfulExplainer],
    ids=lambda documented: documented.__name__,
)
def test_the_example_in_a_docstring_gives_what_it_shows(documented):
    example = doctest.DocTestParser().get_doctest(documented.__doc__, {"unwash": unwash}, documented.__name__, None, 0)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_help_lists_each_declared_flag(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    shown = cli(command.name, "--help").stdout
    flags = [declared for declared in command.options_class.flags() if declared.form != "argument"]
    assert [declared.flag for declared in flags if f" --{declared.flag} " not in shown] == []


def test_the_reference_page_is_made_from_the_declarations():
    assert (ROOT / "docs/options.md").read_text() == reference_page(), (
        "python -m unwash.cli.reference > docs/options.md"
    )


def test_what_was_kept_for_old_programs_is_refused(loans_csv):
    assert "No such option" in cli("range", "--example", "--divergence", "joint", status=2).stderr
    with pytest.raises(TypeError, match="divergence"):
        unwash.gap_range(loans_csv, "approved", sensitive_features="sex", divergence="joint")
    with pytest.raises(TypeError, match="effort"):
        unwash.bench(loans_csv, "approved", sensitive_features="sex", effort=2)
