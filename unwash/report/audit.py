"""The report on one threshold. It holds totals and coefficients, and no row of the table."""

from rashomon.models import Logistic, Mixture
from unwash import sentences
from unwash.formats.models import Model, parts
from unwash.formats.results import RobustnessResult
from unwash.plots.canvas import render
from unwash.plots.scores import scores_figure
from unwash.report.pages import fill, inline
from unwash.tables.audit import SMALL_CLASS


def audit_page(result: RobustnessResult, ranges_svg: bytes) -> str:
    models = {"Honest": _members(result.honest.model)}
    if result.attack is not None:
        models["Attack"] = _members(result.attack.model)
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


def _members(model: Model) -> list[tuple[float, dict[str, float]]]:
    """Each member's chance, and its weights by name. A pool goes by its size: a rare value may be a person."""
    explainer, encoding = parts(model)
    mixture = Mixture.of(explainer)
    names = [feature.name for feature in encoding.features]
    return [
        (
            float(chance),
            {"(intercept)": member.intercept, **dict(zip(names, member.coefficients.tolist(), strict=True))},
        )
        for chance, member in zip(mixture.weights, mixture.members, strict=True)
        if isinstance(member, Logistic)
    ]
