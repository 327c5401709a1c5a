"""`unwash explore`: what the explainers within a budget can disagree about."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import pandas as pd

from detect.errors import InputError
from detect.messages import Message
from rashomon import Budget, Scored, SetEvidence
from unwash.commands import steps
from unwash.commands.base import SavedResult
from unwash.commands.progress import showing_progress
from unwash.notices import Notices, counted, listed
from unwash.options.commands import ExplorationSettings, ExploreOptions
from unwash.options.declaration import with_parameters
from unwash.options.groups import SeedOptions
from unwash.options.values import (
    CellValue,
    ColumnLike,
    DetectorLike,
    OneOrMoreNames,
    OneOrMoreValues,
    TableLike,
    ValuesByColumn,
)
from unwash.reports import explore as report
from unwash.reports import plots
from unwash.reports.blocks import Block, Invocation
from unwash.results import explorations, records
from unwash.results.builder import Builder, describe_input, rare_categories
from unwash.results.columns import ColumnOverview, describe_columns
from unwash.results.frames import TEXT
from unwash.results.model import Model
from unwash.results.packed_files import MemberFile, PeopleFile, TangentFile
from unwash.storage import set_files
from unwash.tables.audit_table import read_audit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unwash.verification.verifier import Verifier

TableName = Literal["people", "ambiguity", "discrepancy", "coefficients", "reliance", "members"]


@dataclass(frozen=True, repr=False, kw_only=True)
class ExplorationResult(SavedResult):
    """The result of `explore`, with what the models of a Rashomon set can disagree about.

    The set has every model of the kinds searched that is within the budget, and that passes any detector. A member is
    one that was found and saved. A figure that is `reached` rests on members, and one that is `proved` on a proof. The
    result also has the fields of `SavedResult`.

    Attributes:
        settings: Every option that bears on the answer, as an attribute named by its keyword.
        input: The table, with its hash and its number of rows.
        groups: The groups. It is empty if there is no sensitive column.
        positive: The decisions that were taken as 1.
        favourable: Whether those are known to be the decisions that people want.
        features: The columns that the models see.
        rare_categories: The column and the value of each category that no page names, as under five rows have it.
        detector: The name of the detector that the models must pass, or None.
        delta: Its threshold, or None.
        min_fidelity: The budget's floor on fidelity, or None.
        max_log_loss: The budget's cap on logistic loss, or None.
        status: "feasible" if a member was found, "empty" if it is proved that there is none, and otherwise "unknown".
        honest: The model whose predictions count as unchanged. It is the most faithful ordinary fit of the kinds
            searched.
        honest_is_member: Whether it is within the limits itself.
        honest_logistic: The logistic model that minimises the loss.
        ambiguity: The share of the rows whose prediction some model in the set changes.
        discrepancy: The largest share that one model changes at once.
        by_tolerance: The ambiguity at smaller tolerances, and last at the whole.
        without_detector: With a detector, the figures that the budget alone gives. Otherwise None.
        coefficients: The range of each logistic weight. It is empty if no logistic model was searched.
        reliance: How little and how much a member relies on each column.
        separable_rows: How many rows a logistic model can decide ever more surely, at no cost to any other.
        constant_columns: The features that never vary, and so have no weight.
        dependent_columns: The features with weights that can cancel out exactly.
        certificates: The certificates about the set, by the name of what each bounds.
        budget_certificates: With a detector, those about the budget alone. Otherwise None.
        member_count: How many models were saved. `member` gives one by its number.
        member_file: The packed file of those models.
        people_file: The packed file from which `people.csv` is drawn.
        tangent_file: The packed file of the proofs on single rows and on weights.
        columns: How each column was read.
        made: When it was made, and with which libraries.
    """

    FILES = (
        "people.csv",
        *(f"{name}.{kind}" for name in ("ambiguity", "coefficients", "reliance") for kind in ("png", "svg")),
        "report.html",
    )

    settings: ExplorationSettings
    input: records.Input
    groups: list[str]
    positive: list[str]
    favourable: bool
    features: list[str]
    rare_categories: list[tuple[str, str]]
    detector: str | None
    delta: float | None
    min_fidelity: float | None
    max_log_loss: float | None
    status: Literal["feasible", "empty", "unknown"]
    honest: explorations.HonestModel
    honest_is_member: bool
    honest_logistic: explorations.HonestModel
    ambiguity: explorations.Ambiguity
    discrepancy: explorations.Discrepancy
    by_tolerance: list[explorations.AmbiguityAtLevel]
    without_detector: explorations.WithoutDetector | None
    coefficients: list[explorations.CoefficientRange]
    reliance: list[explorations.Reliance]
    separable_rows: int
    constant_columns: list[str]
    dependent_columns: list[str]
    certificates: explorations.SetCertificates
    budget_certificates: explorations.SetCertificates | None
    member_count: int
    member_file: MemberFile
    people_file: PeopleFile
    tangent_file: TangentFile
    columns: list[ColumnOverview]
    made: records.Stamp

    @property
    def budget(self) -> Budget:
        """The floor on fidelity and the cap on logistic loss, together."""
        return Budget(self.min_fidelity, self.max_log_loss)

    @property
    def is_convex(self) -> bool:
        """Whether the only limit is a cap on logistic loss. Any mean of members is then a member."""
        return self.min_fidelity is None and self.delta is None

    def member(self, number: int) -> Model:
        """Give one of the saved models.

        Args:
            number: Its number, from 0, as the result's other fields and tables give it.
        """
        if not (isinstance(number, Integral) and 0 <= number < self.member_count):
            raise InputError(
                Message(
                    "no-such-member",
                    "There is no member {number!r}: the result has {count:,}, numbered from 0.",
                    number=number,
                    count=self.member_count,
                )
            )
        (member,) = set_files.read_members(self.member_file, [number])
        return self._as_model(member.model)

    def flip(self, row: int) -> Model:
        """A model in the set that gives this row the other prediction. Raises InputError if none was found.

        Args:
            row: Its position in the table, from 0, as in `people.csv`.
        """
        people = self._people
        place = int(people["row"].searchsorted(row)) if isinstance(row, Integral) else len(people)
        if place == len(people) or people["row"].iloc[place] != row:
            raise InputError(
                Message(
                    "no-such-row",
                    "Row {row!r} was not explored. Give the position, from 0, of a row that was not left out.",
                    row=row,
                )
            )
        can_flip = people["can_flip"].iloc[place]
        if pd.isna(can_flip):
            raise InputError(
                Message(
                    "flip-not-found",
                    "No model was found that flips row {row}, and nothing proves that there is none. A higher "
                    "{--effort} may settle it.",
                    row=row,
                )
            )
        if not can_flip:
            raise InputError(Message("cannot-flip", "It is proved that no model in the set flips row {row}.", row=row))
        return self.member(int(people["member"].iloc[place]))

    def sample(self, n: int, *, seed: int = 0) -> list[Model]:
        """Varied models of the set. They are not uniform over it, so their shares estimate nothing.

        If the set `is_convex` they are random means of saved members, and there may be any number. Otherwise they are
        distinct saved members, and InputError is raised if there are too few.

        Args:
            n: How many to give.
            seed: The seed of the draw.
        """
        members = [member for member in set_files.read_members(self.member_file) if member.in_set]
        can_mix = self.is_convex and len(members) > 1
        if not (isinstance(n, Integral) and n >= 0 and (can_mix or n <= len(members))):
            raise InputError(
                Message(
                    "bad-sample-size",
                    "Cannot sample {n!r} models: give a whole number{limit}.",
                    n=n,
                    limit="" if can_mix else f" up to the {counted(len(members), 'member')} that the result has",
                )
            )
        rng = np.random.default_rng(SeedOptions.of(seed=seed).seed)
        if can_mix:
            return [self._as_model(set_files.mixed(members, rng)) for _ in range(n)]
        return [self._as_model(members[position].model) for position in rng.permutation(len(members))[:n]]

    def to_frame(self, table: TableName = "people") -> pd.DataFrame:
        """Give one of the result's tables as a frame.

        Args:
            table: Which of these to give.

                - "people" has one row for each of the table's, with its position as `row` and the honest model's
                  `prediction`. Its `status` is "flips" if a saved model changes that, "fixed" if it is proved that none
                  can, and otherwise "open". `can_flip` says the same as true, false or missing. `member` is the number
                  of a model that flips it, and `kind` is that model's. `hidden` is always missing, as a person has no
                  gap to hide.
                - "ambiguity" has the shares that are `reached` and `proved`, for each `tolerance` and `group`. A
                  missing `group` stands for all rows.
                - "discrepancy" has the same for each `group`.
                - "coefficients" has the fields of each `CoefficientRange`, and "reliance" those of each `Reliance`.
                - "members" has the `kind` and the figures of each saved model, and whether it is `in_set`.

        Returns:
            A new frame.
        """
        if table == "people":
            return self._people_with_status()
        if table == "ambiguity":
            return pd.DataFrame(
                {"tolerance": level.tolerance, **row} for level in self.by_tolerance for row in self._shares(level)
            )
        if table == "discrepancy":
            return pd.DataFrame(self._shares(self.discrepancy))
        if table == "coefficients":
            return _frame_of(self.coefficients, explorations.CoefficientRange)
        if table == "reliance":
            return _frame_of(self.reliance, explorations.Reliance).drop(columns="certificate")
        if table == "members":
            members = set_files.read_members(self.member_file)
            kinds = [member.model.get("kind") for member in members]
            return _frame_of(members, explorations.Member).drop(columns="model").assign(kind=kinds)
        names = listed(get_args(TableName), 6)
        raise InputError(
            Message("no-such-table", "There is no table {table!r}, only {names}.", table=table, names=names)
        )

    def plot(self, ax: "Axes | None" = None, *, legend: bool = True) -> "Axes":
        """Plot each group's ambiguity against the tolerance.

        Args:
            ax: The Matplotlib axes to draw on. By default a new figure is made.
            legend: Whether to draw the legend. In a grid, give False for all panels but one.

        Returns:
            The axes.
        """
        return plots.plot_ambiguity(self, ax, legend=legend)

    def plot_coefficients(self, ax: "Axes | None" = None, *, legend: bool = True) -> "Axes":
        """Plot the range of each logistic term, with zero marked.

        Args:
            ax: The Matplotlib axes to draw on. By default a new figure is made.
            legend: Whether to draw the legend. In a grid, give False for all panels but one.

        Returns:
            The axes.
        """
        return plots.plot_coefficients(self, ax, legend=legend)

    def plot_reliance(self, ax: "Axes | None" = None, *, legend: bool = True) -> "Axes":
        """Plot how little and how much a member relies on each column.

        Args:
            ax: The Matplotlib axes to draw on. By default a new figure is made.
            legend: Whether to draw the legend. In a grid, give False for all panels but one.

        Returns:
            The axes.
        """
        return plots.plot_reliance(self, ax, legend=legend)

    def csv_table(self, content: dict[str, Any]) -> pd.DataFrame:
        return self._people.assign(can_flip=self._people["can_flip"].astype("string").str.lower())

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self, invocation)

    def derive_again(self, verifier: "Verifier") -> "ExplorationResult":
        from unwash.verification.examiner import Examiner
        from unwash.verification.explorations import as_claimed, checked_people, read_set
        from unwash.verification.table import TableClaims

        settings = self.settings
        model = self.honest_logistic.model
        claims = TableClaims(self.input, settings, self.features, self.positive, model, self.favourable)
        table = verifier.read_rows(claims) if settings.delta is None else verifier.read_table(claims)
        audit = table.audit.without_detector() if settings.delta is None else table.audit
        examiner = Examiner(audit, self.honest_logistic, settings.size_limits, verifier.ledger, verifier.rules)
        evidence = read_set(examiner, self)
        made = verifier.makers_word("made", self.made)
        files = self.member_file, self.tangent_file
        derived = derive(Builder(audit, table.source), settings, examiner.honest, evidence, files, made)
        return replace(
            derived,
            coefficients=as_claimed(self.coefficients, derived.coefficients),
            people_file=checked_people(self.people_file, derived.people_file, verifier.ledger),
            columns=table.columns_as_checked(self.columns, derived.columns),
        )

    @cached_property
    def _people(self) -> pd.DataFrame:
        return set_files.read_people(self.people_file)

    def _people_with_status(self) -> pd.DataFrame:
        people = self._people
        numbers = people["member"].dropna().unique().tolist()
        if len(self.settings.kinds) == 1:  # the members need not be unpacked
            kinds = self.settings.kinds * len(numbers)
        else:
            kinds = [member.model["kind"] for member in set_files.read_members(self.member_file, numbers)]
        return people.assign(
            kind=people["member"].map(dict(zip(numbers, kinds, strict=True))).astype(TEXT),
            status=people["can_flip"].map({True: "flips", False: "fixed"}).astype(TEXT).fillna("open"),
            hidden=np.nan,
        )

    def _as_model(self, body: dict[str, Any]) -> Model:
        return set_files.as_model(body, self.honest_logistic.model, self.member_file)

    def _shares(self, figure: explorations.Ambiguity | explorations.Discrepancy) -> list[dict[str, Any]]:
        overall = {"group": None, "rows": self.input.rows, "reached": figure.reached, "proved": figure.proved}
        return [overall, *({"group": name, **vars(share)} for name, share in figure.by_group.items())]


def _frame_of(records: list[Any], record_class: type) -> pd.DataFrame:
    """A row for each record. A member's number stays whole where some are missing."""
    frame = pd.DataFrame(map(vars, records), columns=list(record_class.__annotations__))
    types = {name: "Int64" for name in frame if name.endswith("_member")}
    return frame.astype(types | {name: "boolean" for name in frame if name == "can_do_without"})


@with_parameters(ExploreOptions)
@showing_progress()
def explore(
    X: TableLike,
    decisions: ColumnLike,
    *,
    sensitive_features: ColumnLike = None,
    tolerance: float | None = None,
    loss: Literal["zero-one", "log"] | None = None,
    min_fidelity: float | None = None,
    max_log_loss: float | None = None,
    delta: float | None = None,
    detector: DetectorLike = "rates",
    smoothing: float = 0.0,
    reference: CellValue | None = None,
    explainer: OneOrMoreNames | None = None,
    max_depth: int = 4,
    max_rules: int = 6,
    max_items: int = 8,
    seed: int = 0,
    effort: int = 1,
    positive: OneOrMoreValues | None = None,
    cutoff: float | None = None,
    groups: OneOrMoreValues | None = None,
    cut_points: ValuesByColumn | None = None,
    drop_missing: bool = False,
    min_group_share: float = 0.0,
    features: OneOrMoreNames | None = None,
    drop: OneOrMoreNames | None = None,
    categorical: OneOrMoreNames | None = None,
    aware: bool = False,
    measure: str = "parity",
    outcome: ColumnLike = None,
    outcome_positive: OneOrMoreValues | None = None,
    strata: ColumnLike = None,
    sample_weight: ColumnLike = None,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    columns: OneOrMoreNames | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["day-first", "month-first"] | None = None,
    missing: ValuesByColumn | None = None,
    where: ValuesByColumn | None = None,
    people_only: bool = False,
    as_is: OneOrMoreNames | None = None,
) -> ExplorationResult:
    """Find what the explainers within a budget, the Rashomon set, can disagree about.

    Args:
        X: The people: a frame, an array, a sparse matrix, a list of rows, or the path of a file.
        decisions: The black box's decisions: one for each row, or the name of a column of `X`.
        sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their intersections.
            Only a detector needs them. The other options that name a column take its values too.
        detector: A name ("rates", "joint", "positives" or "violation"), your own function of the confusion counts, or
            an `unwash.ConvexDetector`.

    Returns:
        The `ambiguity`, the `discrepancy`, the ranges of the `coefficients` and the `reliance` on each column. Its
        `flip` and `sample` give models of the set.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> result = unwash.explore(table, "approved", sensitive_features="group")
        >>> result.ambiguity.reached == result.ambiguity.proved > result.discrepancy.reached
        True
    """
    arguments = dict(locals())
    from detect.progress import current_progress
    from rashomon import SearchOptions, explore_set
    from unwash.searching import note_solver_trouble, well_conditioned_search

    notices = Notices()
    settings = ExplorationSettings.checked_from(arguments)
    if sensitive_features is None:
        settings.require_groups_if_needed()
    settings.note_unused_loss(notices)
    settings.note_unused_limits(settings.kinds, notices)
    settings.note_unused_options(notices)
    table, settings = steps.find_roles(arguments, settings, notices)
    audit = read_audit(table, settings.for_reading())
    audit = audit.without_detector() if delta is None else steps.with_detector(audit, arguments, settings, notices)

    options = SearchOptions(settings.seed, settings.effort, 1, current_progress(), settings.size_limits)
    search = well_conditioned_search(audit, options, with_log_loss=settings.with_log_loss)
    fits = [search.of_kind(kind).findings.honest for kind in settings.kinds]
    honest = max(fits, key=lambda fit: fit.figures.fidelity)
    evidence = explore_set(search, settings.kinds, honest, settings.constraints(honest.figures))
    note_solver_trouble(search, notices)

    builder = Builder(audit, describe_input(audit, X))
    files = explorations.member_file(evidence), explorations.tangent_file(evidence)
    return derive(builder, settings, search.findings.honest, evidence, files, records.Stamp.now()).with_notices(notices)


def derive(
    builder: Builder,
    settings: ExplorationSettings,
    honest_logistic: Scored,
    evidence: SetEvidence,
    files: tuple[MemberFile, TangentFile],
    made: records.Stamp,
) -> ExplorationResult:
    """The result that follows from this evidence, whether a search or `verify` gave it. `files` hold that evidence."""
    audit = builder.audit
    constraints = evidence.constraints
    groups = list(audit.suing.names) if settings.sensitive else []
    figures = explorations.SetFigures(builder, evidence, groups)
    has_detector = constraints.delta is not None
    member_file, tangent_file = files
    return ExplorationResult(
        kind="exploration",
        settings=settings,
        input=builder.source,
        groups=groups,
        positive=audit.decisions.positive,
        favourable=audit.decisions.favourable,
        features=audit.features,
        rare_categories=rare_categories(audit),
        detector=audit.suing.detector.name if has_detector else None,
        delta=constraints.delta,
        min_fidelity=constraints.budget.min_fidelity,
        max_log_loss=constraints.budget.max_log_loss,
        status="feasible" if evidence.admitted else ("empty" if evidence.is_empty(constraints) else "unknown"),
        honest=figures.honest(evidence.members.honest),
        honest_is_member=bool(constraints.admit(evidence.members.honest)),
        honest_logistic=figures.honest(honest_logistic),
        ambiguity=figures.ambiguity(constraints),
        discrepancy=figures.discrepancy(constraints),
        by_tolerance=figures.by_tolerance(),
        without_detector=figures.without_detector(),
        coefficients=figures.coefficients(honest_logistic) if "logistic" in settings.kinds else [],
        reliance=figures.reliance(),
        separable_rows=figures.separable_rows(),
        constant_columns=[name for name in audit.features if name not in audit.schema.vocabulary.by_column],
        dependent_columns=figures.dependent_columns(),
        certificates=figures.certificates(constraints),
        budget_certificates=figures.certificates(evidence.sets[0]) if has_detector else None,
        member_count=len(evidence.members.models),
        member_file=member_file,
        people_file=figures.people_file(),
        tangent_file=tangent_file,
        columns=describe_columns(audit.table, audit.features),
        made=made,
    )
