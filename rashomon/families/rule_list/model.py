"""The rule-list explainer: its predictions, and its saved form."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, StrictBool

from detect.arrays import Bools
from rashomon.families.base import MOST_SAVED_PARTS, Prediction, SavedForm, StrictModel, at_most
from rashomon.families.conditions.condition import Condition, SavedCondition
from rashomon.families.conditions.model import ConditionModel, Holds
from rashomon.problem.explainer import SizeLimits
from rashomon.problem.vocabulary import Feature, Vocabulary


class Rule(NamedTuple):
    """A prediction for the rows that meet all of these conditions. A search gives it one or two."""

    conditions: tuple[Condition, ...]
    prediction: int


@dataclass(frozen=True)
class RuleList(ConditionModel):
    """A model that predicts as the first rule whose conditions all hold, and otherwise `default`."""

    kind: ClassVar[str] = "rule-list"
    rules: tuple[Rule, ...]
    default: int

    @classmethod
    def of(cls, rules: Iterable[tuple[Sequence[Condition | bool], int]], default: int) -> Self:
        """The rule list without the conditions that are bools, and without the rules that those leave idle."""
        kept: list[Rule] = []
        for conditions, prediction in rules:
            if False in conditions:
                continue
            tests = tuple(condition for condition in conditions if isinstance(condition, Condition))
            if not tests:  # it always holds, and so becomes the default
                return cls(tuple(kept), prediction)
            kept.append(Rule(tests, prediction))
        return cls(tuple(kept), default)

    def decide(self, holds: Holds, all_rows: Bools) -> Bools:
        positives = all_rows if self.default else ~all_rows
        for conditions, prediction in reversed(self.rules):
            fires = reduce(and_, map(holds, conditions))
            positives = positives | fires if prediction else positives & ~fires
        return positives

    @property
    def conditions(self) -> list[Condition]:
        return [condition for rule in self.rules for condition in rule.conditions]

    def replaced(self, index: int, replacement: Condition | bool) -> Self:
        conditions: list[Condition | bool] = list(self.conditions)
        conditions[index] = replacement
        remaining = iter(conditions)
        rules = [([next(remaining) for _ in rule.conditions], rule.prediction) for rule in self.rules]
        return replace(self.of(rules, self.default), layout=self.layout)

    def oversize(self, limits: SizeLimits) -> str | None:
        if (longest := max((len(rule.conditions) for rule in self.rules), default=0)) > 2:
            return f"a rule is too long: it has {longest} conditions, and the limit is 2"
        if len(self.rules) <= limits.max_rules:
            return None
        return f"the rule list is too long: it has {len(self.rules)} rules, and --max-rules is {limits.max_rules}"

    def to_json(self, vocabulary: Vocabulary) -> dict[str, Any]:
        rules = [
            {"if": [condition.to_json() for condition in rule.conditions], "predict": rule.prediction}
            for rule in self.rules
        ]
        return {"kind": self.kind, "rules": rules, "default": self.default}

    def describe(self, vocabulary: Vocabulary) -> Iterator[str]:
        for index, rule in enumerate(self.rules):
            keyword = "else if" if index else "if"
            tests = " and ".join(condition.describe(vocabulary) for condition in rule.conditions)
            yield f"{keyword} {tests}: predict {rule.prediction}"
        yield f"else: predict {self.default}" if self.rules else f"predict {self.default}"


class _SavedTest(SavedCondition):
    """The JSON of a rule's condition, which may be negated."""

    negated: StrictBool = Field(default=False, alias="not")

    def condition(self, vocabulary: Vocabulary) -> Condition:
        return replace(super().condition(vocabulary), negated=self.negated)


class _SavedRule(StrictModel):
    """The JSON of one rule."""

    tests: Annotated[list[_SavedTest], Field(alias="if", min_length=1), at_most(MOST_SAVED_PARTS, "rule", "conditions")]
    predict: Prediction


class SavedRuleList(SavedForm):
    """The JSON of a rule list."""

    rules: Annotated[list[_SavedRule], at_most(MOST_SAVED_PARTS, "rule list", "rules")]
    default: Prediction

    def reads(self) -> dict[Feature, Feature]:
        return {test.tested: test.tested for rule in self.rules for test in rule.tests}

    def build(self, vocabulary: Vocabulary) -> RuleList:
        rules = (Rule(tuple(test.condition(vocabulary) for test in rule.tests), rule.predict) for rule in self.rules)
        return RuleList(tuple(rules), self.default)
