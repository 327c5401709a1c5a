"""The rule-list explainer: its predictions, and its saved form."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, StrictBool

from detect.arrays import Bools
from rashomon.families.base import Prediction, SavedForm, Strict, at_most
from rashomon.families.conditions.condition import Condition, SavedCondition
from rashomon.families.conditions.model import Conditional, Holds
from rashomon.problem.explainer import LARGEST, SizeLimits
from rashomon.problem.vocabulary import Feature, Vocabulary


class Rule(NamedTuple):
    """It has one condition or two."""

    conditions: tuple[Condition, ...]
    prediction: int


@dataclass(frozen=True)
class RuleList(Conditional):
    """Predicts as the first rule whose conditions all hold, and otherwise `default`."""

    kind: ClassVar[str] = "rule-list"
    rules: tuple[Rule, ...]
    default: int

    @classmethod
    def of(cls, rules: Iterable[tuple[Sequence[Condition | bool], int]], default: int) -> Self:
        """Without the conditions that are settled, and the rules that those leave idle."""
        kept: list[Rule] = []
        for conditions, prediction in (rule for rule in rules if False not in rule[0]):
            if not (unsettled := tuple(one for one in conditions if isinstance(one, Condition))):
                return cls(tuple(kept), prediction)
            kept.append(Rule(unsettled, prediction))
        return cls(tuple(kept), default)

    def decide(self, holds: Holds, everyone: Bools) -> Bools:
        ones = everyone if self.default else ~everyone
        for conditions, prediction in reversed(self.rules):
            met = holds(conditions[0]) & holds(conditions[-1])
            ones = ones | met if prediction else ones & ~met
        return ones

    @property
    def conditions(self) -> list[Condition]:
        return [condition for rule in self.rules for condition in rule.conditions]

    def replaced(self, at: int, new: Condition | bool) -> Self:
        places = count()
        rules = [([new if next(places) == at else one for one in own], said) for own, said in self.rules]
        return replace(self.of(rules, self.default), layout=self.layout)

    def oversize(self, limits: SizeLimits) -> str | None:
        fault = f"the rule list is too long: it has {len(self.rules)} rules, and --max-rules is {limits.max_rules}"
        return fault if len(self.rules) > limits.max_rules else None

    def to_json(self, vocabulary: Vocabulary) -> dict[str, Any]:
        rules = [{"if": [one.to_json() for one in own], "predict": prediction} for own, prediction in self.rules]
        return {"kind": self.kind, "rules": rules, "default": self.default}

    def describe(self, vocabulary: Vocabulary) -> Iterator[str]:
        for at, (own, prediction) in enumerate(self.rules):
            yield f"{'else ' * (at > 0)}if {' and '.join(one.words(vocabulary) for one in own)}: predict {prediction}"
        yield "else: " * bool(self.rules) + f"predict {self.default}"


class _SavedTest(SavedCondition):
    negated: StrictBool = Field(default=False, alias="not")

    def condition(self, vocabulary: Vocabulary) -> Condition:
        return replace(super().condition(vocabulary), negated=self.negated)


class _SavedRule(Strict):
    tests: Annotated[list[_SavedTest], Field(alias="if", min_length=1), at_most(2, "rule", "conditions")]
    predict: Prediction


class SavedRuleList(SavedForm):
    rules: Annotated[list[_SavedRule], at_most(LARGEST.max_rules, "rule list", "rules")]
    default: Prediction

    def reads(self) -> dict[Feature, Feature]:
        return {test.tested: test.tested for rule in self.rules for test in rule.tests}

    def build(self, vocabulary: Vocabulary) -> RuleList:
        rules = (Rule(tuple(test.condition(vocabulary) for test in rule.tests), rule.predict) for rule in self.rules)
        return RuleList(tuple(rules), self.default)
