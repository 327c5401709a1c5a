"""Account for every field of a result: it is derived again and compared, or it is taken on trust and listed.

The verifier builds a whole new result, and `Ledger.compare` walks the saved JSON beside it, into every model's file.
Nothing is left out of that walk. A saved value gets into the new result only as evidence, as a setting or through
`Ledger.trust`, and each of those is listed. So a new field is a fault until it is derived or listed.
"""

import math
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from unwash.results.model import Model
from unwash.results.packed_files import PackedFile
from unwash.results.records import Chances
from unwash.storage.saving import as_file
from unwash.storage.strict_json import plain
from unwash.tables.reading import TableRule

Value = TypeVar("Value")

ROUNDING = 1e-9
# Limits are copied and never worked out, so they must match exactly. A hair's breadth can turn a verdict.
EXACT = frozenset({"delta", "min_fidelity", "max_log_loss", "hide", "smoothing", "delta_at_floor", "fidelity_floor"})
BOUNDS = re.compile(r"\.(value|proved(_on_features)?\.\w+)$")
FREE_TEXT = "these are the maker's own words"
NAMED_BY_CONTENT = re.compile(r"(models|cuts)/[0-9a-f]{12}\.json")


class Unfounded(Exception):
    """A fault after which nothing more can be checked."""


class Ledger:
    """What is at fault, and what is unchecked.

    Attributes:
        files: The JSON of each file that the result names.
        caveats: Sentences on whatever is unchecked although the result's main finding rests on it.
        rules_followed, rules_waived: The rules that applied as its tables were read again, and those that would have
            but for the result's age.
        bound_rounding: By how much a saved bound may differ from the one that is derived.
    """

    def __init__(self, files: Mapping[str, dict[str, Any]]) -> None:
        self.files = files
        self.faults: list[str] = []
        self.caveats: list[str] = []
        self.rules_followed: set[TableRule] = set()
        self.rules_waived: set[TableRule] = set()
        self.bound_rounding = ROUNDING
        self._unchecked: dict[str, dict[str, None]] = {}
        self._compared: set[tuple[str, int]] = set()

    def fault(self, text: str) -> None:
        """Note something that does not hold."""
        self.faults.append(text)

    def trust(self, where: str, value: Value, why: str) -> Value:
        """Return a saved value that cannot be derived, and list it as unchecked."""
        self.leave(where, why)
        return value

    def leave(self, what: str, why: str) -> None:
        """List something as unchecked."""
        self._unchecked.setdefault(why, {})[what] = None

    @property
    def unchecked(self) -> list[str]:
        """A line for each reason, with all that is unchecked for it."""
        return [f"{', '.join(things)}: {why}" for why, things in self._unchecked.items()]

    def compare(self, saved: dict[str, Any], derived: dict[str, Any]) -> None:
        """Note each place where the saved JSON differs from the derived, which has objects in place of files' names."""
        self._walk(saved, derived, "", exact=False)

    def _walk(self, saved: Any, derived: Any, where: str, *, exact: bool) -> None:
        if isinstance(derived, Model | Chances) and isinstance(saved, str):
            self._walk_file(saved, derived)
        elif isinstance(derived, PackedFile):
            if saved != derived.name:
                self.fault(f"{saved} was changed after it was named by its content")
        elif isinstance(saved, dict) and isinstance(derived, dict):
            self._walk_keys(saved, derived, where, exact=exact)
        elif isinstance(saved, list) and isinstance(derived, list) and len(saved) == len(derived):
            for number, (saved_item, derived_item) in enumerate(zip(saved, derived, strict=True)):
                self._walk(saved_item, derived_item, f"{where}[{number}]", exact=exact)
        elif not self._agree(saved, derived, where, exact=exact):
            self.fault(f"{where} is given as {repr(saved)[:80]}, but is {repr(derived)[:80]}")

    def _walk_keys(self, saved: dict[str, Any], derived: dict[str, Any], where: str, *, exact: bool) -> None:
        for key in derived | saved:
            inner = f"{where}.{key}".lstrip(".").replace(":.", ": ")
            if key not in saved:
                self.fault(f"{inner} is missing")
            elif key not in derived:
                self.fault(f"{inner} is not known")
            else:
                is_a_limit = key in EXACT and _is_number(saved[key])
                self._walk(saved[key], derived[key], inner, exact=exact or is_a_limit)

    def _walk_file(self, name: str, derived: Model | Chances) -> None:
        if (name, id(derived)) in self._compared:
            return
        self._compared.add((name, id(derived)))
        content = self.files[name]
        expected = derived.to_dict()
        if isinstance(derived, Model) or content != expected:  # a cut is long, and holds nothing but numbers
            self._walk(content, plain(expected), f"{name}:", exact=True)
        if NAMED_BY_CONTENT.fullmatch(name) and as_file(content)[0] != name:
            self.fault(f"{name} was changed after it was named by its content")

    def _agree(self, saved: Any, derived: Any, where: str, *, exact: bool) -> bool:
        if not (_is_number(saved) and _is_number(derived)):
            return type(saved) is type(derived) and saved == derived
        if exact or isinstance(derived, int):
            return saved == derived
        rounding = self.bound_rounding if BOUNDS.search(where) else ROUNDING
        return math.isclose(saved, derived, rel_tol=ROUNDING, abs_tol=rounding)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
