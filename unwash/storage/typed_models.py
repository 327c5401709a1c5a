"""Read a scorecard or a rule list that was typed as text, in the words in which unwash prints one."""

import ast
import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from unwash.notices import quoted
from unwash.storage.strict_json import malformed
from unwash.tables.columns.dates import iso_day
from unwash.tables.columns.decisions import NEGATIVE, POSITIVE
from unwash.tables.numerals import parse_numeral
from unwash.text import fold
from unwash.version import MODEL_FORMAT

Json = dict[str, Any]

_QUOTED = re.compile(r"""(?<![\w'"])('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)""")
_PLACEHOLDER = re.compile("\0(\\d+)\0")  # stands for a quoted text while its line is split
# What a word processor makes of the signs that were typed.
_SIGNS = str.maketrans(
    {"\u2264": "<=", "\u2265": ">=", "\u2212": "-", "\u2013": "-", "\u2018": "'", "\u2019": "'"}
    | {"\u201c": '"', "\u201d": '"', "\0": ""}
)
_HEADING = re.compile(
    r"(?i)(?:predict )?(.+?) if (?:the )?(?:points(?: add up to)?|(?:total )?score|total) ?(<=|>=|<|>) ?(.+?):?"
)
_POINTS = r"(?P<points>[-+]? ?[\d.,]+)(?: ?(?:points?|pts))?"
_ITEMS = [
    re.compile(rf"(?i){_POINTS}(?: if (?P<condition>.+))?"),
    re.compile(rf"(?i)(?:base(?: score| points)?|(?!if |else|otherwise)(?P<condition>.+?)) ?: ?{_POINTS}"),
]
_RULE = re.compile(r"(?i)(?:else )?if (.+?)(?: ?: ?| then )(?:predict )?([^:]+)")
_DEFAULT = re.compile(r"(?i)(?:(?:else|otherwise) ?:? ?(?:predict )?|predict )([^:]+)")
_COMPARISON = re.compile(r" ?(<=|>=|<|>) ?")
_CATEGORIES = re.compile(r"(?i)(.+?)(?: (is not|is) (one of )?| ?(!=|==?) ?)(.+)")
_TURNED_ROUND = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
# Comparisons in words, and the same in signs.
_IN_SIGNS = {
    r"(?:^|(?<= if )|(?<= and ))((?:(?! if | and ).)+?) (?:is )?between (\S+) and ([^\s:]+)": r"\2 <= \1 <= \3",
    r" (?:is )?(?:more than|over|above) (?=\W?\W?\d)": " > ",
    r" (?:is )?(?:less than|under|below) (?=\W?\W?\d)": " < ",
    r" (?:is )?at least ": " >= ",
    r" (?:is )?at most ": " <= ",
    r" (?:is|=) (\S+) or more\b": r" >= \1",
    r" (?:is|=) (\S+) or (?:less|fewer)\b": r" <= \1",
}
MOST_FAULTS = 5  # in one error


def json_of_text(text: str, path: object) -> Json:
    """The content of the model's JSON file. Raises an InputError that quotes the lines which cannot be read."""
    reader = _Reader()
    faults = []
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                reader.read(line)
            except ValueError as error:
                faults.append(f"in line {number} ({quoted(line.strip())}), {error}")
    if faults:
        raise malformed(path, ".\n- Also, ".join(faults[:MOST_FAULTS]))
    try:
        encoding = {"columns": list(reader.date_rules.values())}
        return {"format": MODEL_FORMAT, **reader.model(), "positive": reader.own_words[:1], "encoding": encoding}
    except ValueError as error:
        raise malformed(path, str(error)) from None


@dataclass
class _Reader:
    """The lines so far. Each method raises ValueError with a clause on what is wrong.

    Attributes:
        comparison: How a scorecard's total must stand to its `threshold` for a prediction of 1.
        base_points: Those that everyone gets.
        date_rules: The rule of each column that is compared with a date.
        usual_answers, own_words: The predictions in usual words, and in others. The first of those stands for 1.
        in_quotes: The texts that stand in quotes in the present line.
    """

    comparison: str | None = None
    threshold: Decimal = Decimal(0)
    base_points: Decimal = Decimal(0)
    items: list[tuple[Json, Decimal]] = field(default_factory=list)
    rules: list[Json] = field(default_factory=list)
    default: int | None = None
    date_rules: dict[str, Json] = field(default_factory=dict)
    usual_answers: set[bool] = field(default_factory=set)
    own_words: list[str] = field(default_factory=list)
    in_quotes: list[str] = field(default_factory=list)

    def read(self, line: str) -> None:
        self.in_quotes = []
        line = " ".join(_QUOTED.sub(self._set_aside, line.translate(_SIGNS)).split())
        for pattern, signs in _IN_SIGNS.items():
            line = re.sub(pattern, signs, line, flags=re.IGNORECASE)
        if self.default is not None:
            raise ValueError("there is more after the rule that decides for everyone else")
        item = next(filter(None, (pattern.fullmatch(line) for pattern in _ITEMS)), None)
        if self.comparison is None and not item and (heading := _HEADING.fullmatch(line)):
            self.comparison = heading[2]
            if not self._prediction(heading[1]):
                self.comparison = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}[self.comparison]
            self.threshold = Decimal(repr(self._number(heading[3])))
        elif item:
            self._add_item(Decimal(repr(self._number(item["points"]))), item["condition"])
        elif rule := _RULE.fullmatch(line):
            self.rules.append({"if": self._conditions(rule[1]), "predict": self._prediction(rule[2])})
        elif default := _DEFAULT.fullmatch(line):
            self.default = self._prediction(default[1])
        else:
            raise ValueError(
                "there is no item such as `+20 if age >= 30`, no rule such as `if age >= 30: predict 1`, and no "
                "heading such as `predict 1 if the points add up to at least 50:`. A remark starts with #"
            )

    def model(self) -> Json:
        has_rules = bool(self.rules) or self.default is not None
        if has_rules and (self.items or self.comparison):
            raise ValueError("it has both points and rules")
        if has_rules and self.default is None:
            raise ValueError("its rules need a last line such as `else: predict 0`")
        if has_rules:
            return {"kind": "rule-list", "rules": self.rules, "default": self.default}
        if self.comparison is None:
            raise ValueError("it needs a line such as `predict 1 if the points add up to at least 50:`, or some rules")
        sign = 1 if self.comparison.startswith(">") else -1
        threshold = sign * (self.threshold - self.base_points)
        if self.comparison.endswith("="):  # any total is a whole number of the finest digit that was typed
            amounts = [threshold, *(points for _, points in self.items)]
            threshold -= Decimal(1).scaleb(min(int(amount.normalize().as_tuple().exponent) for amount in amounts))
        items = [condition | {"points": float(sign * points)} for condition, points in self.items]
        return {"kind": "scorecard", "items": items, "threshold": float(threshold)}

    def _add_item(self, points: Decimal, text: str | None) -> None:
        """A saved item has one condition, which is not negated. So a range earns its points and then loses them."""
        conditions = sorted(self._conditions(text), key=lambda condition: "not" in condition) if text else []
        match conditions:
            case []:
                self.base_points += points
            case [{"not": True, **opposite}]:
                self.base_points += points
                self.items.append((opposite, -points))
            case [only]:
                self.items.append((only, points))
            case [{"above": low, **start}, {"not": True, "above": high, **end}] if start == end and low < high:
                self.items += [(start | {"above": low}, points), (end | {"above": high}, -points)]
            case _:
                raise ValueError("an item must be one condition, or a range of one column such as `25 <= age < 35`")

    def _conditions(self, text: str) -> list[Json]:
        if re.search(r"(?i) or ", text):
            raise ValueError("`or` is not read. Give two lines, or `is one of`, or put a name that has it in quotes")
        return [condition for part in re.split(r"(?i) and ", text) for condition in self._condition(part)]

    def _condition(self, text: str) -> list[Json]:
        """One condition, or the two ends of a range."""
        if match := _CATEGORIES.fullmatch(re.sub("[<>]=", "\n", text)):
            column, verb, one_of, sign, _ = match.groups()
            listing = text[len(text) - len(match[5]) :]
            names = listing.split(",") if one_of else [listing]
            values = [None if name.strip().lower() == "missing" else self._text(name) for name in names]
            is_negated = (verb or sign).lower() in ("is not", "!=")
            return [{"column": self._text(column), "one_of": values} | ({"not": True} if is_negated else {})]
        match _COMPARISON.split(text):
            case [column, operator, limit]:
                return [self._comparison(column, operator, limit)]
            case [low, low_operator, column, operator, high]:
                low_end = self._comparison(column, _TURNED_ROUND[low_operator], low)
                return [low_end, self._comparison(column, operator, high)]
        raise ValueError(f"{self._text(text)[:60]!r} is no condition, such as `age >= 30` or `job is one of a, b`")

    def _comparison(self, column: str, operator: str, limit: str) -> Json:
        name = self._text(column)
        number = iso_day(limit)
        if number is None:
            number = self._number(limit)
        else:
            self.date_rules[name] = {"column": name, "type": "date"}
        above = math.nextafter(number, -math.inf) if operator in (">=", "<") else number
        return {"column": name, "above": above} | ({"not": True} if operator.startswith("<") else {})

    def _number(self, text: str) -> float:
        numeral = parse_numeral(fold(text))
        if numeral is None or not math.isfinite(numeral.under(".")):
            raise ValueError(f"{self._text(text)[:60]!r} is not a number")
        if "," in text and None not in (numeral.point, numeral.comma):
            raise ValueError(f"{text!r} could be read in two ways. Write it with no comma")
        return numeral.under(".")

    def _prediction(self, text: str) -> int:
        word = fold(self._text(text))
        if word in POSITIVE | NEGATIVE:
            self.usual_answers.add(word in POSITIVE)
        elif word not in self.own_words:
            self.own_words.append(word)
        if self.own_words and (self.usual_answers or len(self.own_words) > 2):
            raise ValueError(
                "the predictions must be 1 and 0, two such words as approve and decline, or two of your own"
            )
        return int(word in POSITIVE or [word] == self.own_words[:1])

    def _set_aside(self, quotation: re.Match[str]) -> str:
        try:
            self.in_quotes.append(ast.literal_eval(quotation[0]) if "\\" in quotation[0] else quotation[0][1:-1])
        except SyntaxError:
            raise ValueError(f"a backslash in {quotation[0][:60]} must be doubled") from None
        return f"\0{len(self.in_quotes) - 1}\0"

    def _text(self, text: str) -> str:
        """A name or a value, with what stood in quotes put back."""
        return _PLACEHOLDER.sub(lambda match: self.in_quotes[int(match[1])], text.strip())
