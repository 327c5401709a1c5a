"""Find out whether the black box treats like people differently, and if so let explainers see the groups.

An explainer that is blind to the groups could match such a gap only by leaning on proxies, which would launder it.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar, cast

import numpy as np

from detect.errors import InputError
from detect.like_for_like import LikeForLike, LikeForLikeGap
from detect.messages import Message
from detect.progress import current_progress
from rashomon import Explainer, one_thread
from unwash.conditioning import check_columns
from unwash.notices import listed
from unwash.options.commands import ExplanationSettings
from unwash.options.groups import DataOptions, FittingSettings, VerdictSettings
from unwash.tables.audit_table import AuditTable, read_audit
from unwash.tables.columns.numbers import number_share
from unwash.tables.meaning.features import left_out_group_copies
from unwash.tables.table import Table
from unwash.text import fold

Settings = TypeVar("Settings", bound=ExplanationSettings | VerdictSettings)
Readable = TypeVar("Readable", bound=FittingSettings | DataOptions)


@dataclass(frozen=True, eq=False)
class TruthfulTable(Generic[Settings]):
    """A suing set with the features that a truthful explainer needs.

    Attributes:
        settings: Those that read the table so.
        comparison: That of like people. None if the explainers were to see the groups in any case.
    """

    audit: AuditTable
    settings: Settings
    comparison: LikeForLike | None

    def differences(self, explainer: Explainer) -> list[LikeForLikeGap] | None:
        """The differences between like people and, if it may see the groups, what this explainer shows of each."""
        if self.comparison is None:
            return None
        max_hidden = self.settings.max_hidden
        if not self.settings.aware:
            return self.comparison.gaps(max_hidden)
        suing = self.audit.suing
        predictions = explainer.predict(suing.X)
        is_sensitive = [feature.column in self.settings.sensitive for feature in suing.vocabulary.features]
        if np.array_equal(predictions, explainer.predict(np.where(is_sensitive, 0.0, suing.X))):
            gaps = self.comparison.gaps(max_hidden)
            return [replace(gap, explainer_difference=0.0, is_hidden=gap.counts) for gap in gaps]
        with one_thread():
            return self.comparison.gaps(max_hidden, predictions)


def aware_if_needed(table: Table, audit: AuditTable, settings: Settings) -> TruthfulTable[Settings]:
    """The suing set as it is, or read again from `table` with the groups if a difference between like people counts."""
    if settings.aware:
        return TruthfulTable(audit, settings, None)
    comparison = compare_like_people(audit, settings.seed)
    if not any(gap.counts for gap in comparison.gaps(settings.max_hidden)):
        return TruthfulTable(audit, settings, comparison)
    aware_settings = made_aware(audit, settings)
    return TruthfulTable(read_audit(table, aware_settings.for_reading()), aware_settings, comparison)


def compare_like_people(audit: AuditTable, seed: int) -> LikeForLike:
    """The like-for-like comparison on a suing set whose features do not hold the groups."""
    check_columns(audit, with_log_loss=False)
    suing = audit.suing
    # The black box may tell apart the rare categories that explainers see as one. A missing value has the code -1.
    categories = [audit.table.column(name).levels.codes + 1 for name in audit.schema.pooled_columns]
    progress = partial(current_progress(), "Comparing like people")
    with one_thread():
        return LikeForLike(
            suing.X,
            suing.y,
            suing.groups,
            suing.names,
            suing.weights,
            categories=categories,
            seed=seed,
            progress=progress,
        )


def made_aware(blind: AuditTable, settings: Readable) -> Readable:
    """The settings that add the sensitive columns to these features, and nothing else."""
    if taken := [name for name in settings.sensitive if fold(name) in map(fold, blind.features)]:
        raise InputError(
            Message(
                "name-taken",
                "The black box treats like people differently, so the explainer must see their groups. But a feature "
                "with other values has the same name: {columns}. Rename one of them.",
                columns=listed(taken),
            )
        )
    # Numbers that each stand for a group have no order. Those that were cut into groups have more values.
    coded = [
        column.name
        for column in blind.table.sensitive
        if number_share(column) and len(column.levels.labels) <= len(blind.suing.names)
    ]
    copies = left_out_group_copies(blind.table, blind.features)
    changes = {"aware": True, "drop": [*settings.drop, *copies], "categorical": [*settings.categorical, *coded]}
    return cast(Readable, settings.model_copy(update=changes))
