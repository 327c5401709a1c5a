"""The standard suite: the paper's data sets, each with black boxes that are trained on it."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from joblib import Parallel, delayed

from detect.errors import InputError, watching_workers
from detect.messages import Message, OptionName
from detect.progress import current_progress
from unwash import datasets
from unwash.benchmark.contest import BenchTask
from unwash.datasets.catalogue import CATALOGUE
from unwash.datasets.splits import BLACK_BOXES
from unwash.notices import Notices
from unwash.options.commands import BenchSettings
from unwash.options.groups import MEASURE_ROLES, DataOptions
from unwash.options.values import PathLike
from unwash.tables.audit_table import read_audit, read_holdout
from unwash.tables.meaning.roles import read_with_roles
from unwash.tables.reading import Reading
from unwash.text import find, split_list

DEFAULT_DATASETS = ["compas"]
DEFAULT_BLACK_BOXES = ["adaboost", "forest"]
DEFAULT_SEEDS = [0, 1]
# Of the options by which a table is read, only these apply to the suite's own tables.
OPTIONS_OF_THE_SUITE = {"smoothing", "aware", "measure"}


def suite_settings(arguments: Mapping[str, Any], settings: BenchSettings) -> BenchSettings:
    """The settings with the data sets, black boxes and seeds filled in. `arguments` are those of `bench`."""
    if any(arguments[name] is not None for name in ("decisions", "sensitive_features", "holdout")):
        raise InputError(
            Message(
                "option-of-a-table",
                "{--decision}, {--sensitive} and {--holdout} are for a table of your own: give that table too.",
            )
        )
    about_a_table = DataOptions.model_fields.keys() & BenchSettings.model_fields.keys() - OPTIONS_OF_THE_SUITE
    for name in sorted(about_a_table):
        if not settings.is_default(name) or (name in MEASURE_ROLES and arguments[name] is not None):
            raise InputError(
                Message(
                    "option-of-a-table",
                    "{option} is for a table of your own: give that table too.",
                    option=OptionName(name),
                )
            )
    default_seeds = [settings.seed] if "seed" in settings.model_fields_set else DEFAULT_SEEDS
    chosen = {
        "datasets": _pick(settings.datasets or DEFAULT_DATASETS, list(CATALOGUE), "data set"),
        "black_boxes": _pick(settings.black_boxes or DEFAULT_BLACK_BOXES, BLACK_BOXES, "black box"),
        "seeds": settings.seeds or default_seeds,
    }
    return settings.model_copy(update=chosen)


def _pick(names: list[str], known: Sequence[str], what: str) -> list[str]:
    """The known names that these stand for, each once."""
    if names == ["all"]:
        return list(known)
    return list(dict.fromkeys(known[find(name, known, what)] for name in split_list(names, known)))


def suite_tasks(settings: BenchSettings, data_dir: PathLike | None, jobs: int, notices: Notices) -> list[BenchTask]:
    """A task for each data set, black box and seed. The black boxes are trained in `jobs` processes."""
    for name in settings.datasets:
        datasets.load(name, data_dir=data_dir)  # fails early, and downloads once
        notices.add(Message("data-credit", "Data: {credit}", credit=datasets.credit(name)))
    wanted = list(product(settings.datasets, settings.black_boxes, settings.seeds))
    progress = current_progress()
    progress("Training black boxes", 0, len(wanted))
    tasks = []
    with watching_workers():
        splits = Parallel(jobs, "loky", return_as="generator")(
            delayed(datasets.split)(name, black_box, seed=seed, data_dir=data_dir) for name, black_box, seed in wanted
        )
        for (name, black_box, seed), split in zip(wanted, splits, strict=True):
            tasks.append(_read_task(f"{name}/{black_box}", split, seed, settings))
            progress("Training black boxes", len(tasks), len(wanted))
    return tasks


def _read_task(name: str, split: Any, seed: int, settings: BenchSettings) -> BenchTask:
    quiet = Notices(quiet=True)
    options = settings.for_reading().model_copy(update={"reference": split.reference})
    columns = {"decision": split.decision, "sensitive": split.sensitive, "outcome": split.suing_outcome}
    audit = read_audit(read_with_roles(split.suing, columns, options, Reading(options, quiet)), options)
    held_out = split.holdout, split.decision, split.sensitive, {"outcome": split.holdout_outcome}
    return BenchTask(name, audit, read_holdout(held_out, audit, options, quiet), [seed])
