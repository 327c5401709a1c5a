"""What the results of all commands have in common. The rest of unwash knows a result by these methods alone."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd
from pydantic import ConfigDict

from unwash.commands.progress import showing_progress
from unwash.files import dumps
from unwash.notices import Notices
from unwash.options.groups import FittingSettings, SearchSettings
from unwash.options.values import PathLike
from unwash.reports.blocks import Block, Invocation, Paragraph, key_sentences
from unwash.reports.files import draw_files
from unwash.results import records
from unwash.storage import strict_json
from unwash.storage.folder import RESULT_FILE, write_folder
from unwash.storage.saving import as_files
from unwash.version import FORMAT, __version__

if TYPE_CHECKING:
    from unwash.verification.verifier import Verifier


class Result:
    """What a command returns. A subclass is a frozen dataclass, whose fields are the keys of its JSON."""

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        """The result as a report. With the command line that made it, the report ends in what to do next."""
        raise NotImplementedError

    def report(self, invocation: Invocation | None = None) -> list[Block]:
        """The blocks that are shown at a terminal, in a notebook and on a page."""
        return self.blocks(invocation)

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return strict_json.plain(self)

    def check_failures(self) -> list[str]:
        """Each reason for which `--check` fails, as a clause."""
        return []

    def exit_status(self) -> int:
        """The status with which the command ends, unless `--check` fails."""
        return 0

    def _repr_html_(self) -> str:
        from unwash.reports.pages import notebook_view

        return notebook_view(self.report())


@dataclass(frozen=True, repr=False, kw_only=True)
class SavedResult(Result):
    """A result that is saved as a folder with a `result.json`, and can be loaded and verified.

    Attributes:
        format: The format of `result.json`. A result of an earlier format is brought to this one as it is loaded.
        original_format: The format in which it was first saved. `verify` holds it to the rules of that time.
        version: The version of unwash that made it.
        kind: What made it. It is "range", "robustness", "calibration", "fairwash", "bench", "audit", "explanation",
            "exploration" or "alternatives".
        settings: Every option that bears on the answer, as an attribute named by its keyword.
        notices: What was guessed, left out or worth a warning.
        notice_codes: The code of each notice, for programs.
    """

    __pydantic_config__: ClassVar[ConfigDict] = records.STRICTLY
    # The files beside `result.json` that are drawn from it: its table, its page, and the pictures of its report.
    FILES: ClassVar[tuple[str, ...]] = ()

    format: int = FORMAT
    original_format: int = FORMAT
    version: str = __version__
    kind: str
    settings: FittingSettings
    notices: list[str] = field(default_factory=list)
    notice_codes: list[str] = field(default_factory=list)

    def derive_again(self, verifier: "Verifier") -> Self:
        """This result as it follows from the table and from its own saved models and certificates."""
        raise NotImplementedError

    def csv_table(self, content: dict[str, Any]) -> pd.DataFrame:
        """The table of its CSV file, if `FILES` has one. `content` is that of `result.json`."""
        raise NotImplementedError

    def checked_again(self, verifier: "Verifier") -> Self:
        """What `derive_again` gives, with the fields that every result takes on its maker's word."""
        return replace(
            self.derive_again(verifier),
            original_format=self.original_format,
            version=verifier.makers_word("version", self.version),
            notices=verifier.makers_word("notices", self.notices),
            notice_codes=verifier.makers_word("notice_codes", self.notice_codes),
        )

    def with_notices(self, notices: Notices) -> Self:
        return replace(self, notices=notices.worded(), notice_codes=notices.codes())

    def notices_with(self, code: str) -> list[str]:
        """The notices that have this one of the `notice_codes`."""
        return [notice for notice, its_code in zip(self.notices, self.notice_codes, strict=False) if its_code == code]

    def report(self, invocation: Invocation | None = None) -> list[Block]:
        """Its blocks, after a warning of anything that an earlier release may have judged wrongly."""
        warnings = [Paragraph(warning, "warning", is_key=True) for warning in self.warnings_on_age()]
        return [*warnings, *self.blocks(invocation)]

    def warnings_on_age(self) -> list[str]:
        """Why this audit should be run again, if an earlier release made it."""
        if self.original_format == FORMAT:
            return []
        from unwash.earlier_formats import reasons_to_run_again

        return [f"Run this audit again. {reason}" for reason in reasons_to_run_again(self)]

    def to_dict(self) -> dict[str, Any]:
        """The content of `result.json`."""
        content, _ = as_files(self)
        return content

    def files(self) -> dict[str, bytes]:
        """Everything that the result's folder holds, by name."""
        content, named_files = as_files(self)
        return {**named_files, **draw_files(self, content, self.FILES), RESULT_FILE: dumps(content).encode()}

    @showing_progress()
    def save(self, folder: PathLike) -> None:
        """Write `result.json`, the models, and any table, plots and page, as the command line does.

        Args:
            folder: Where to write them. An earlier result there is replaced whole, or not at all.
        """
        write_folder(Path(folder), self.files())

    def __repr__(self) -> str:
        return f"<{self.kind} result: {' '.join(key_sentences(self.report()))}>"


@dataclass(frozen=True, repr=False, kw_only=True)
class AuditResult(SavedResult):
    """A saved result about one suing set, which is a table of people and of the black box's decisions on them.

    It also has the fields of `SavedResult`.

    Attributes:
        settings: Every option that bears on the answer, as an attribute named by its keyword.
        input: The table, with its hash and its number of rows.
        groups: The groups. The black box's rate is highest in the first, and lowest in the second.
        reference: The group that comes first in every KL divergence.
        positive: The decisions that were taken as 1.
        favourable: Whether those are known to be the decisions that people want. If not, nothing is called an approval.
        features: The columns that explainers see.
        rare_categories: The column and the value of each category that has a term of its own but fewer than five rows.
            One could point to a person, so no page or notebook names it. None before format 3.
        measure: The fairness measure, such as "parity".
        rate: The rate that each gap follows, which is "positive", "true-positive" or "false-positive".
        detector: The name of the detector that gives each `score`.
        divergence: The form of the KL divergence that gives each `kl`, whatever the detector.
        smoothing: What that adds to each confusion count.
        black_box_gap: The black box's rate in the first group less that in the second. Under the impact ratio it is
            that difference over the first rate.
        ratio_interval: A 95% interval for the black box's lowest rate over its highest. None before format 3.
        honest: The logistic explainer that minimises the loss and has no other aim.
    """

    settings: SearchSettings
    input: records.Input
    groups: list[str]
    reference: str
    positive: list[str]
    favourable: bool
    features: list[str]
    rare_categories: list[tuple[str, str]] | None
    measure: str
    rate: str
    detector: str
    divergence: str
    smoothing: float
    black_box_gap: float
    ratio_interval: list[float] | None
    honest: records.ReportedModel
