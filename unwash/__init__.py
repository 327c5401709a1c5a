"""unwash audits explainers for fairwashing, and attacks the tests for it with exported models and proved bounds.

Bad input raises `unwash.InputError`, a `ValueError`. Notices go to the `unwash` logger, and stay in the result.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unwash.shadows import check_shadows
from unwash.version import __version__

check_shadows()

if TYPE_CHECKING:
    from detect.detectors.convex import ConvexDetector
    from detect.errors import InputError
    from unwash import datasets
    from unwash.commands.alternatives import alternatives
    from unwash.commands.audit import audit
    from unwash.commands.bench import bench
    from unwash.commands.calibrate import calibrate
    from unwash.commands.explain import explain
    from unwash.commands.explore import explore
    from unwash.commands.fairwash import fairwash
    from unwash.commands.fraud_detect import fraud_detect
    from unwash.commands.gap_range import gap_range
    from unwash.commands.inspect import inspect
    from unwash.commands.loading import load_result
    from unwash.commands.report import report
    from unwash.commands.robustness import robustness
    from unwash.commands.task import Task
    from unwash.commands.verify import verify
    from unwash.estimators.evasive import EvasiveClassifier
    from unwash.estimators.truthful import TruthfulExplainer
    from unwash.results.model import Model
    from unwash.storage.model_files import load_model

__all__ = [
    "ConvexDetector",
    "EvasiveClassifier",
    "InputError",
    "Model",
    "Task",
    "TruthfulExplainer",
    "__version__",
    "alternatives",
    "audit",
    "bench",
    "calibrate",
    "datasets",
    "explain",
    "explore",
    "fairwash",
    "fraud_detect",
    "gap_range",
    "inspect",
    "load_model",
    "load_result",
    "report",
    "robustness",
    "verify",
]

# Each name is imported on first use, so that `unwash --help` starts at once. A command's function needs no line here.
_MODULES = {
    "ConvexDetector": "detect.detectors.convex",
    "EvasiveClassifier": "unwash.estimators.evasive",
    "InputError": "detect.errors",
    "Model": "unwash.results.model",
    "Task": "unwash.commands.task",
    "TruthfulExplainer": "unwash.estimators.truthful",
    "load_model": "unwash.storage.model_files",
    "load_result": "unwash.commands.loading",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "datasets":
            return import_module("unwash.datasets")
        if name in _MODULES:
            return getattr(import_module(_MODULES[name]), name)
        for command in import_module("unwash.commands").COMMANDS:
            if command.function == name and hasattr(command.module, name):
                return getattr(command.module, name)
        raise AttributeError(f"module 'unwash' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
