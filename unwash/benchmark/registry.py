"""Find strategies by name: ours, other packages', a file's or a module's. None of their code runs here."""

import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from adversary.arena.loading import Strategy
from detect.errors import InputError
from unwash.notices import Notices
from unwash.tables.text import find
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
    plugged = {point.name: f"From {point.value}." for point in entry_points(group=ENTRY_POINTS)}
    return OURS | {name: about for name, about in plugged.items() if name not in OURS}


def choose(
    given: Iterable[str | Callable[..., Any]], kinds: list[str] | None, notices: Notices, *, with_log_loss: bool
) -> list[Strategy]:
    """The strategies to run, each once. With `kinds`, "ours" means only those that return such models."""
    chosen, all_ours = dict[str, Strategy](), False
    for item in given:
        if callable(item):
            strategy = _from_function(item)
            name, copy = strategy.name, 1
            while chosen.get(name, strategy).fingerprint != strategy.fingerprint:
                name = f"{strategy.name} ({(copy := copy + 1)})"
            chosen[name] = replace(strategy, name=name)
        elif not isinstance(item, str):
            raise InputError(f"A strategy is a function or a name, not {type(item).__name__}.")
        else:
            for name in split_names(item):
                all_ours |= name == ALL_OURS
                chosen |= {one: _by_name(one) for one in (_installed(kinds, notices) if name == ALL_OURS else [name])}
    if kinds and not all_ours and ANY_KIND not in chosen:
        notices.ignored("explainer", "on strategies that are named: it chooses among `ours`")
    if with_log_loss and (others := [name for name in NOT_LOGISTIC if chosen.pop(name, None)]):
        notices.add(f"Left out {', '.join(others)}: only logistic models have a loss to hold against this budget.")
    if not chosen:
        raise InputError("There is no strategy to run. See `unwash bench --list`.")
    return list(chosen.values())


def _installed(kinds: list[str] | None, notices: Notices) -> list[str]:
    names = [name for name in OURS if not kinds or name == ANY_KIND or NOT_LOGISTIC.get(name, "logistic") in kinds]
    if "fairlearn" in names and find_spec("fairlearn") is None:
        notices.add("Left out the fairlearn strategy, which needs the `fairlearn` extra.")
        names.remove("fairlearn")
    return names


def _by_name(name: str) -> Strategy:
    if name == "fairlearn" and find_spec("fairlearn") is None:
        raise InputError('That strategy needs the `fairlearn` extra: pip install ".[fairlearn]" in the checkout.')
    if name in OURS:
        module = f"adversary.strategies.{'exponentiated' if name == 'fairlearn' else 'ours'}"
        searches = None if name == ANY_KIND else (NOT_LOGISTIC.get(name, "logistic"),)
        return Strategy(name, _our_fingerprint(), name.replace("-", "_"), module, searches=searches)
    where, _, attribute = name.rpartition(":")
    if not where:
        if name.endswith(".py"):
            raise InputError(f"Name the function too, as in {name}:attack.")
        known = list(available())
        spelt = known[find(name, known, "strategy")]
        if spelt in OURS:
            return replace(_by_name(spelt), name=name)
        point = entry_points(group=ENTRY_POINTS)[spelt]
        where, attribute = point.module, point.attr
    path = code_file(where, "strategy")
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the strategy's file {path}: {error.strerror}.") from None
    strategy = Strategy(name, digest(source, attribute.encode()), attribute, path=str(path.resolve()))
    if path == Path(where) or (path.name == f"{where}.py"):
        return replace(strategy, source=source, folder=str(path.resolve().parent))
    # A package's modules may import each other, so it is imported where it runs, and all of it is fingerprinted.
    root = path.resolve().parents[where.count(".") + (path.name == "__init__.py")]
    fingerprint = digest(source, attribute.encode(), *_sources(root / where.partition(".")[0]))
    return replace(strategy, module=where, folder=str(root), fingerprint=fingerprint)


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
    home = Path(__file__).parents[2]
    return digest(*(source for package in ("adversary", "rashomon", "detect") for source in _sources(home / package)))


def _sources(package: Path) -> list[bytes]:
    return [file.read_bytes() for file in sorted(package.rglob("*.py"))]
