"""The report on one threshold. It holds totals and coefficients, and no row of the table."""

from collections import Counter
from typing import Any

from rashomon import Feature
from unwash.present import sentences
from unwash.present.plots.canvas import render
from unwash.present.plots.scores import scores_figure
from unwash.present.report.pages import fill, inline
from unwash.results.audits import RobustnessRecord
from unwash.results.model import Model
from unwash.tables.audit_table import SMALL_CLASS


def audit_page(result: RobustnessRecord, ranges_svg: bytes) -> str:
    names = _term_names(result.honest.model)
    models = {"Honest": _members(result.honest.model, names)}
    if result.attack is not None:
        models["Attack"] = _members(result.attack.model, names)
    columns = {
        name if len(members) == 1 else f"{name}, chance {chance:.3g}": weights
        for name, members in models.items()
        for chance, weights in members[:4]
    }
    small = [
        table.group
        for table in result.confusion["honest"]
        if min(table.true_negatives + table.false_positives, table.false_negatives + table.true_positives) < SMALL_CLASS
    ]
    return fill(
        "audit.html",
        result=result,
        cell=result.cell,
        say=sentences,
        ranges=inline(ranges_svg, "ranges"),
        scores=inline(render(scores_figure(result), "svg"), "scores"),
        coefficients=columns,
        terms=list(dict.fromkeys(term for weights in columns.values() for term in weights)),
        more_members=max(len(models.get("Attack", [])) - 4, 0),
        small_groups=small,
        settings={name: value for name, value in result.settings.model_dump().items() if value not in (None, [])},
    )


def _term_names(honest: Model) -> dict[Feature, str]:
    """What to call each term but the baselines. A pool goes by its size: a rare value may be a person.

    The names come from the model's file, so a result gives the same page before it is saved and after.
    """
    content = honest.to_dict()
    rules = content["encoding"]["columns"]
    baselines = {Feature(rule["column"], tuple(rule["categories"][:1])) for rule in rules if "categories" in rule}
    weights = {feature: weight for feature, weight in _weights(content).items() if feature not in baselines}
    sharing = Counter((feature.column, weight) for feature, weight in weights.items())
    return {
        feature: Feature(feature.column, feature.values * (size if size >= 3 else 1)).name
        for feature, weight in weights.items()
        for size in [sharing[feature.column, weight]]
    }


def _members(model: Model, names: dict[Feature, str]) -> list[tuple[float, dict[str, float]]]:
    """Each member's chance, and its weights by name."""
    content = model.to_dict()
    return [
        (
            member["weight"],
            {"(intercept)": member["model"]["intercept"]}
            | {names[feature]: weight for feature, weight in _weights(member["model"]).items() if feature in names},
        )
        for member in content.get("members", [{"weight": 1.0, "model": content}])
    ]


def _weights(logistic: dict[str, Any]) -> dict[Feature, float]:
    return {
        Feature(term["column"], (term.get("equals"),) if term.keys() & {"equals", "missing"} else ()): term["weight"]
        for term in logistic["terms"]
    }
