"""What an audit sets a vendor's explainer beside, on one view of the decisions: our own fits, and like people."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from adversary.audit.vendor import PLAIN_KINDS, Yardsticks
from detect.arrays import Ints
from detect.bands import GapBands, gap_bands
from detect.counts import confusion, fidelity
from detect.like_for_like import LikeForLike, LikeForLikeGap
from detect.progress import current_progress
from rashomon import Scored, SearchOptions, WhitenedRows, cross_validated_tree
from unwash.direct_use import compare_like_people
from unwash.options.commands import VendorAuditSettings
from unwash.results.audits import FittedYardsticks, Yardstick
from unwash.results.model import Model
from unwash.tables.audit_table import AuditTable

if TYPE_CHECKING:
    from rashomon import Search

Fit = tuple[Scored, Model]  # one of our explainers on these rows, and the same as it is exported


class ViewEvidence(ABC):
    """The evidence on one view. A run fits each part when it is first needed, and `verify` reads it back."""

    def __init__(self, audit: AuditTable, settings: VendorAuditSettings) -> None:
        self.audit = audit
        self.settings = settings
        self._truthful: dict[str, Fit] = {}

    @abstractmethod
    def differences(self) -> list[LikeForLikeGap] | None:
        """How differently the black box treats like people, for each pair of groups. None without features."""

    @abstractmethod
    def shown_differences(self, name: str, predictions: Ints) -> list[LikeForLikeGap]:
        """Those of the differences that count, with what the explainer of this name shows of each."""

    @abstractmethod
    def _plain(self, kind: str) -> Fit: ...

    @abstractmethod
    def _closest_to_truthful(self, kind: str) -> Fit: ...

    @abstractmethod
    def _whitened(self) -> WhitenedRows: ...

    @abstractmethod
    def _tree_fidelity(self) -> float: ...

    @cached_property
    def bands(self) -> GapBands:
        """Those of a truthful explainer."""
        return gap_bands(self.audit.suing.sampling, self.audit.suing.sizes, self.settings.truthful_max_hidden)

    @cached_property
    def yardsticks(self) -> Yardsticks | None:
        if not self.audit.features:
            return None
        plain = {kind: scored for kind, (scored, _) in self._plain_fits.items()}
        return Yardsticks(self._whitened(), plain, self._tree_fidelity(), lambda kind: self.truthful(kind)[0])

    def truthful(self, kind: str) -> Fit:
        """The truthful explainer of a kind or, if none was found, the closest."""
        if kind not in self._truthful:
            self._truthful[kind] = self._closest_to_truthful(kind)
        return self._truthful[kind]

    def record(self) -> FittedYardsticks | None:
        """The explainers that have been needed so far, as a result keeps them."""
        if self.yardsticks is None:
            return None

        def kept(fits: dict[str, Fit]) -> dict[str, Yardstick]:
            return {kind: Yardstick(scored.figures.fidelity, model) for kind, (scored, model) in sorted(fits.items())}

        return FittedYardsticks(kept(self._plain_fits), self.yardsticks.tree_fidelity, kept(self._truthful))

    @cached_property
    def _plain_fits(self) -> dict[str, Fit]:
        return {kind: self._plain(kind) for kind in PLAIN_KINDS}


class FittedEvidence(ViewEvidence):
    """The evidence of a run. `with_groups` gives the table with the sensitive columns among its features."""

    def __init__(self, audit: AuditTable, settings: VendorAuditSettings, with_groups: Callable[[], AuditTable]) -> None:
        super().__init__(audit, settings)
        self._with_groups = with_groups

    def differences(self) -> list[LikeForLikeGap] | None:
        return self._differences

    def shown_differences(self, name: str, predictions: Ints) -> list[LikeForLikeGap]:
        if not self._treats_like_people_differently:
            return []
        return self._comparison.gaps(self.settings.max_hidden, predictions)

    def _plain(self, kind: str) -> Fit:
        progress = current_progress()
        progress("Fitting plain explainers", PLAIN_KINDS.index(kind), len(PLAIN_KINDS))
        scored = self._search.of_kind(kind).findings.honest
        progress("Fitting plain explainers", PLAIN_KINDS.index(kind) + 1, len(PLAIN_KINDS))
        return _exported(scored, self.audit)

    def _closest_to_truthful(self, kind: str) -> Fit:
        from adversary.audit.truthful_search import find_truthful

        audit, search = self._for_truthful
        evidence = find_truthful(search, {kind: search.of_kind(kind).findings.honest}, self.bands)
        return _exported(evidence.of_all_kinds.closest, audit)

    def _whitened(self) -> WhitenedRows:
        rows = self._search.family.rows
        assert isinstance(rows, WhitenedRows)
        return rows

    def _tree_fidelity(self) -> float:
        suing = self.audit.suing
        predictions = cross_validated_tree(suing, self.settings.max_depth, self.settings.seed)
        counts = self._plain_fits["tree"][0].counts if predictions is None else suing.counts(predictions)
        return float(fidelity(confusion(counts)))

    @cached_property
    def _comparison(self) -> LikeForLike:
        return compare_like_people(self.audit, self.settings.seed)

    @cached_property
    def _differences(self) -> list[LikeForLikeGap] | None:
        return self._comparison.gaps(self.settings.max_hidden) if self.audit.features else None

    @property
    def _treats_like_people_differently(self) -> bool:
        return any(gap.counts for gap in self._differences or ())

    @cached_property
    def _search(self) -> "Search":
        return self._search_on(self.audit)

    @cached_property
    def _for_truthful(self) -> tuple[AuditTable, "Search"]:
        """The table that truthful explainers see, and a search on it. Proxies must not launder a direct penalty."""
        if not (self.settings.aware or self._treats_like_people_differently):
            return self.audit, self._search
        aware = self._with_groups()
        suing = replace(self.audit.suing, X=aware.suing.X, meaning=aware.schema.vocabulary)
        audit = replace(self.audit, suing=suing, schema=aware.schema, features=aware.features)
        return audit, self._search_on(audit)

    def _search_on(self, audit: AuditTable) -> "Search":
        from unwash.searching import well_conditioned_search

        settings = self.settings
        options = SearchOptions(settings.seed, settings.effort, 1, current_progress(), settings.size_limits)
        return well_conditioned_search(audit, options)


def _exported(scored: Scored, audit: AuditTable) -> Fit:
    return scored, Model(scored.model, audit.schema, audit.decisions.positive)
