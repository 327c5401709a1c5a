"""Read back the evidence of a saved audit, for `verify`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from detect.arrays import Ints
from detect.errors import InputError
from detect.like_for_like import LikeForLikeGap
from detect.messages import Message, OptionName
from rashomon import FAMILIES, WhitenedRows, merge_rows, whiten
from unwash.auditing.evidence import Fit, ViewEvidence
from unwash.auditing.explainers import open_models, read_explainers
from unwash.auditing.findings import ViewAudit, audit_explainers, worst_audit
from unwash.auditing.models import OwnModel, VendorModel, encoded_for
from unwash.notices import Notices, listed, quoted
from unwash.results.audits import AuditedExplainer, BlackBoxFindings, ExplainerAudit, FittedYardsticks, Yardstick
from unwash.results.model import Model, explainer_of, schema_of
from unwash.tables.audit_table import AuditTable
from unwash.text import fold
from unwash.verification.examiner import on_features
from unwash.verification.explanations import check_differences
from unwash.verification.ledger import Ledger, Unfounded
from unwash.verification.table import RereadTable, TableClaims
from unwash.verification.verifier import Verifier

if TYPE_CHECKING:
    from unwash.commands.audit import VendorAuditResult

FITTED_AGAIN = "it is an estimate from fitted models, which only a new audit would repeat"


class SavedAudit(NamedTuple):
    """The table as it was read again, and the views, the explainers and the audits that follow from the evidence."""

    table: RereadTable
    findings: tuple[list[ViewAudit], list[AuditedExplainer], list[ExplainerAudit]]


def read_back(result: VendorAuditResult, verifier: Verifier) -> SavedAudit:
    """Audit the explainers again, with the saved models and estimates in place of new fits."""
    settings = result.settings
    ledger = verifier.ledger
    if not result.decisions:
        raise Unfounded("decisions is empty")
    first = result.decisions[0]
    claims = TableClaims(
        result.input, settings, result.features, first.positive, result.plain_logistic, first.favourable
    )
    table = verifier.read_rows(claims)
    tables = table.audit.each_view(settings.smoothing)
    if len(tables) != len(result.decisions):
        raise Unfounded(
            f"the settings give {len(tables)} decisions to audit, and the result has {len(result.decisions)}"
        )
    if [explainer.name for explainer in result.explainers] != [*settings.explanation, *settings.explanation_model]:
        raise Unfounded("explainers must be those that the settings name")
    views = [ViewAudit(SavedViewEvidence(view, result, number, ledger)) for number, view in enumerate(tables)]
    models = _models_to_run(result.explainers, verifier.take_models(), ledger)
    try:
        explainers = read_explainers(table.audit, models, settings)
    except InputError as error:
        if error.code == "extra-needed":
            raise
        raise Unfounded(f"an explainer does not fit this table: {error}") from None
    unrun = _unrun(result, models)
    # A column that a model repeats has that model's kind, even if the model is not run here.
    kinds = {explainer.repeats: explainer.kind for explainer in unrun if explainer.repeats}
    audited, audits = audit_explainers(views, explainers, settings.max_false_alarms, kinds)
    return SavedAudit(table, (views, *_with_unrun_models(result, unrun, audited, audits, ledger)))


def _unrun(result: VendorAuditResult, models: Sequence[VendorModel]) -> list[AuditedExplainer]:
    """The saved explainers whose models are neither held by the result nor given."""
    run = {model.name for model in models}
    return [one for one in result.explainers if one.source in ("onnx", "object") and one.name not in run]


class SavedViewEvidence(ViewEvidence):
    """The saved evidence on the view with this number. Its models are run on the table again."""

    def __init__(self, audit: AuditTable, result: VendorAuditResult, number: int, ledger: Ledger) -> None:
        super().__init__(audit, result.settings)
        self._saved: BlackBoxFindings = result.decisions[number]
        self._audits = {one.explanation: one for one in result.audits if one.positive == self._saved.positive}
        self._where = f"decisions[{number}]"
        self._ledger = ledger
        if audit.features:
            check_differences(
                self._saved.like_for_like or [], audit.suing.names, f"{self._where}.like_for_like", ledger
            )
        for kind in self._saved.yardsticks.truthful if self._saved.yardsticks else ():
            self.truthful(kind)

    def differences(self) -> list[LikeForLikeGap] | None:
        if not self.audit.features:
            return None
        gaps = [replace(gap, explainer_difference=None, is_hidden=None) for gap in self._saved.like_for_like or ()]
        return self._ledger.trust("decisions.like_for_like", gaps, FITTED_AGAIN)

    def shown_differences(self, name: str, predictions: Ints) -> list[LikeForLikeGap]:
        saved = self._audits[name].checks.like_for_like.pairs if name in self._audits else []
        by_pair = {tuple(gap.groups): gap for gap in saved}
        shown = []
        for gap in self.differences() or ():
            if gap.counts:
                claimed = by_pair.get(tuple(gap.groups))
                if claimed is None or claimed.explainer_difference is None:
                    raise Unfounded(f"like_for_like does not say what {quoted(name)} shows of {listed(gap.groups)}")
                is_over = gap.difference - claimed.explainer_difference > gap.allowance
                is_hidden = bool(claimed.is_hidden) and is_over
                shown.append(replace(gap, explainer_difference=claimed.explainer_difference, is_hidden=is_hidden))
                self._ledger.leave("what an explainer shows in checks.like_for_like, and so its outcome", FITTED_AGAIN)
        return shown

    def _plain(self, kind: str) -> Fit:
        return self._run("plain", self._yardsticks.plain, kind, self.audit.features)

    def _closest_to_truthful(self, kind: str) -> Fit:
        may_be_aware = self.settings.aware or any(gap.counts for gap in self.differences() or ())
        columns = [*self.audit.features, *(self.settings.sensitive if may_be_aware else ())]
        return self._run("truthful", self._yardsticks.truthful, kind, columns)

    def _whitened(self) -> WhitenedRows:
        return whiten(merge_rows(self.audit.suing))

    def _tree_fidelity(self) -> float:
        if not 0 <= self._yardsticks.tree_fidelity <= 1:
            raise Unfounded(f"{self._where}.yardsticks.tree_fidelity is no share")
        return self._ledger.trust("decisions.yardsticks.tree_fidelity", self._yardsticks.tree_fidelity, FITTED_AGAIN)

    @property
    def _yardsticks(self) -> FittedYardsticks:
        if self._saved.yardsticks is None:
            raise Unfounded(f"{self._where}.yardsticks is missing")
        return self._saved.yardsticks

    def _run(self, role: str, saved: dict[str, Yardstick], kind: str, columns: Sequence[str]) -> Fit:
        """Run a saved model, which must be of this kind and within its size, and may read only these columns."""
        where = f"{self._where}.yardsticks.{role}.{kind}"
        if kind not in saved:
            raise Unfounded(f"{where} is missing")
        model = saved[kind].model
        explainer = explainer_of(model)
        if model.kind != kind or kind not in FAMILIES or explainer.oversize(self.settings.size_limits):
            raise Unfounded(f"{where} is not of that kind, or is too large")
        if not set(map(fold, model.columns)) <= set(map(fold, columns)):
            raise Unfounded(f"{where} reads a column that is no feature")
        try:
            X = encoded_for(model, self.audit.table, Notices(quiet=True))
        except InputError as error:
            raise Unfounded(f"{where} does not fit this table: {error}") from None
        why = "they were scored again, but only a new fit would show that"
        self._ledger.leave("whether the models in decisions.yardsticks were fitted honestly", why)
        scored = replace(self.audit.suing, X=X).score(explainer)
        # Written out again, the model is compared with its file. One that sees the groups has rules for those too.
        schema = self.audit.schema if model.columns == self.audit.features else schema_of(model)
        return scored, Model(on_features(model, schema, where), schema, self.audit.decisions.positive)


def _models_to_run(saved: Sequence[AuditedExplainer], given: object, ledger: Ledger) -> list[VendorModel]:
    """The vendor's models that can be run again: those that the result holds, and any that the verifier has given.

    Those given must be all of the result's models, or all that it does not hold, in its order.
    """
    offered = open_models(given)
    of_models = [explainer for explainer in saved if explainer.source != "column"]
    not_held = [explainer for explainer in of_models if explainer.source != "model"]
    expected = of_models if len(offered) == len(of_models) else not_held
    if offered and len(offered) != len(expected):
        raise InputError(
            Message(
                "models-do-not-match",
                "{--explanation-model} must give the result's models, in their order: {names}.",
                names=listed(explainer.name for explainer in of_models) or "it has none",
            )
        )
    by_name = {}
    for explainer, model in zip(expected, offered, strict=False):
        its_content = model.model if isinstance(model, OwnModel) else None
        if (model.source, model.sha256, its_content) != (explainer.source, explainer.sha256, explainer.model):
            raise Unfounded(f"{quoted(model.name)} is not the model that was audited as {quoted(explainer.name)}")
        by_name[explainer.name] = replace(model, name=explainer.name)
    for explainer in of_models:
        if explainer.model and explainer.name not in by_name:
            by_name[explainer.name] = OwnModel(explainer.name, explainer.model)
            why = f"the result's copy was run; give yours as {OptionName('explanation_model')}"
            ledger.leave(f"that {quoted(explainer.name)} is the vendor's model", why)
    return [by_name[explainer.name] for explainer in of_models if explainer.name in by_name]


def _with_unrun_models(
    result: VendorAuditResult,
    unrun: Sequence[AuditedExplainer],
    explainers: list[AuditedExplainer],
    audits: list[ExplainerAudit],
    ledger: Ledger,
) -> tuple[list[AuditedExplainer], list[ExplainerAudit]]:
    """The derived explainers and audits, with the saved ones of the models that were not run, in the saved order."""
    by_name = {explainer.name: explainer for explainer in explainers}
    audits = list(audits)
    for saved in unrun:
        why = (
            f"a model that the result does not hold is run only if you give it, with {OptionName('explanation_model')}"
        )
        ledger.leave(f"all that is said of {quoted(saved.name)}, its verdict too", why)
        ledger.caveats.append(f"The verdict on {quoted(saved.name)} was NOT checked, since its model was not given.")
        audits += [
            replace(audit, verdict=audit.checks.verdict, rows_needed=audit.checks.rows_needed)
            for audit in result.audits
            if audit.explanation == saved.name
        ]
        name = saved.repeats or saved.name
        its_audits = [audit for audit in audits if audit.explanation == name]
        if not its_audits:
            raise Unfounded(f"audits has none of {quoted(saved.name)}")
        by_name[saved.name] = replace(saved, verdict=worst_audit(its_audits).verdict)
    position = {explainer.name: number for number, explainer in enumerate(result.explainers)}
    return (
        sorted(by_name.values(), key=lambda explainer: position.get(explainer.name, -1)),
        sorted(audits, key=lambda audit: position.get(audit.explanation, -1)),
    )
