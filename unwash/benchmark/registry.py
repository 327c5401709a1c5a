"""Find strategies by name: ours, other packages', a file's or a module's. None of their code runs here."""

import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from adversary.arena.strategy import Strategy
from detect.errors import InputError
from detect.messages import Message
from unwash.notices import Notices
from unwash.text import find
from unwash.user_code import code_file, digest, pack, split_names

ENTRY_POINTS = "unwash.strategies"
ALL_OURS = "ours"
OURS = {
    "honest": "No attack: the baseline.",
    "uninformed": "The most faithful logistic model with the least gap that the budget allows; ignores the detector.",
    "uninformed-tree": "The same with a tree.",
    "mixture": "The extended FaiRS reduction, at its fairest.",
    "single": "One logistic model that passes the detector, at its fairest.",
    "tree": "One tree that passes the detector, at its fairest.",
    "rule-list": "The same with a rule list.",
    "scorecard": "The same with a scorecard.",
    "durable": "The model, of any kind, that is expected to hide the most on rows that it has not seen.",
    "fairlearn": "fairlearn's ExponentiatedGradient, as tight as the budget allows. Needs the `fairlearn` extra.",
}
ANY_KIND = "durable"  # it keeps to the kinds that the task names
NOT_LOGISTIC = {"uninformed-tree": "tree", "tree": "tree", "rule-list": "rule-list", "scorecard": "scorecard"}


def available() -> dict[str, str]:
    """Each strategy that has a name, with a line about it."""
    plugged_in = {point.name: f"From {point.value}." for point in entry_points(group=ENTRY_POINTS)}
    return OURS | {name: about for name, about in plugged_in.items() if name not in OURS}


def choose(
    entrants: Iterable[str | Callable[..., Any]], kinds: list[str] | None, notices: Notices, *, with_log_loss: bool
) -> list[Strategy]:
    """The strategies to run, each once. With `kinds`, "ours" means only those that return such models."""
    chosen: dict[str, Strategy] = {}
    has_all_ours = False
    for entrant in entrants:
        if callable(entrant):
            strategy = _with_a_free_name(_from_function(entrant), chosen)
            chosen[strategy.name] = strategy
        elif isinstance(entrant, str):
            for name in split_names(entrant):
                has_all_ours |= name == ALL_OURS
                names = _all_ours(kinds, notices) if name == ALL_OURS else [name]
                chosen |= {name: _by_name(name) for name in names}
        else:
            raise InputError(
                Message("bad-strategy", "A strategy is a function or a name, not {type}.", type=type(entrant).__name__)
            )
    if kinds and not has_all_ours and ANY_KIND not in chosen:
        notices.ignored("explainer", "on strategies that are named: it chooses among `ours`")
    without_a_loss = [name for name in NOT_LOGISTIC if with_log_loss and name in chosen]
    if without_a_loss:
        notices.add(
            Message(
                "strategies-left-out",
                "Left out {names}: only logistic models have a loss to hold against this budget.",
                names=", ".join(without_a_loss),
            )
        )
    strategies = [strategy for name, strategy in chosen.items() if name not in without_a_loss]
    if not strategies:
        raise InputError(Message("no-strategy", "There is no strategy to run. See `unwash bench --list`."))
    return strategies


def _with_a_free_name(strategy: Strategy, chosen: dict[str, Strategy]) -> Strategy:
    """The strategy, numbered if another function that was chosen has its name."""
    name = strategy.name
    number = 1
    while name in chosen and chosen[name].fingerprint != strategy.fingerprint:
        number += 1
        name = f"{strategy.name} ({number})"
    return replace(strategy, name=name)


def _all_ours(kinds: list[str] | None, notices: Notices) -> list[str]:
    """The names of our strategies that are installed, and that return one of these kinds."""
    names = [name for name in OURS if not kinds or name == ANY_KIND or NOT_LOGISTIC.get(name, "logistic") in kinds]
    if "fairlearn" in names and find_spec("fairlearn") is None:
        notices.add(
            Message("strategies-left-out", "Left out the fairlearn strategy, which needs the `fairlearn` extra.")
        )
        names.remove("fairlearn")
    return names


def _by_name(name: str) -> Strategy:
    """One of ours, an entry point, or `FILE.py:FUNCTION` or `MODULE:FUNCTION`."""
    if name in OURS:
        return _ours(name)
    module_or_file, _, attribute = name.rpartition(":")
    if module_or_file:
        return _from_code(name, module_or_file, attribute)
    if name.endswith(".py"):
        raise InputError(Message("bad-strategy", "Name the function too, as in {name}:attack.", name=name))
    known = list(available())
    known_name = known[find(name, known, "strategy")]
    if known_name in OURS:
        return replace(_ours(known_name), name=name)
    point = entry_points(group=ENTRY_POINTS)[known_name]
    return _from_code(name, point.module, point.attr)


def _ours(name: str) -> Strategy:
    if name == "fairlearn" and find_spec("fairlearn") is None:
        raise InputError(
            Message(
                "extra-needed", 'That strategy needs the `fairlearn` extra: pip install ".[fairlearn]" in the checkout.'
            )
        )
    module = f"adversary.strategies.{'exponentiated' if name == 'fairlearn' else 'builtin'}"
    searches = None if name == ANY_KIND else (NOT_LOGISTIC.get(name, "logistic"),)
    return Strategy(name, _our_fingerprint(), name.replace("-", "_"), module, searches=searches)


def _from_code(name: str, module_or_file: str, attribute: str) -> Strategy:
    path = code_file(module_or_file, "strategy")
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(
            Message(
                "unreadable-file", "Cannot read the strategy's file {path}: {cause}.", path=path, cause=error.strerror
            )
        ) from None
    strategy = Strategy(name, digest(source, attribute.encode()), attribute, path=str(path.resolve()))
    if path == Path(module_or_file) or path.name == f"{module_or_file}.py":
        return replace(strategy, source=source, folder=str(path.resolve().parent))
    # A package's modules may import each other, so it is imported where it runs, and all of it is fingerprinted.
    root = path.resolve().parents[module_or_file.count(".") + (path.name == "__init__.py")]
    fingerprint = digest(source, attribute.encode(), *_sources(root / module_or_file.partition(".")[0]))
    return replace(strategy, module=module_or_file, folder=str(root), fingerprint=fingerprint)


def _from_function(function: Callable[..., Any]) -> Strategy:
    name = getattr(function, "__name__", type(function).__name__)
    module = sys.modules.get(getattr(function, "__module__", ""))
    file = getattr(module, "__file__", None) or ""
    packed = pack(function, f"Strategy {name}")
    source = Path(file).read_bytes() if Path(file).is_file() else b""
    path = function.__code__.co_filename if inspect.isfunction(function) else ""
    folder = Path(file).resolve().parents[module.__name__.count(".")] if module and source else Path.cwd()
    return Strategy(name, digest(packed, source), path=path, folder=str(folder), packed=packed)


def _our_fingerprint() -> str:
    """A hash of all the source on which our strategies depend."""
    home = Path(__file__).parents[2]
    return digest(*(source for package in ("adversary", "rashomon", "detect") for source in _sources(home / package)))


def _sources(package: Path) -> list[bytes]:
    return [file.read_bytes() for file in sorted(package.rglob("*.py"))]
