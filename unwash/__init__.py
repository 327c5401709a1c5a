"""unwash attacks the FRAUD-Detect fairwashing detector, with exported attacks and proved bounds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unwash.shadows import check_shadows
from unwash.version import __version__

check_shadows()

if TYPE_CHECKING:
    from detect.errors import InputError
    from unwash import datasets
    from unwash.api.audits import fairwash, gap_range
    from unwash.api.benchmarking import bench
    from unwash.api.detecting import fraud_detect
    from unwash.api.estimator import EvasiveClassifier
    from unwash.api.inspecting import inspect
    from unwash.api.reporting import report
    from unwash.api.results import load_result
    from unwash.api.thresholds import calibrate, robustness
    from unwash.results.model import Model
    from unwash.storage.model_files import load_model
    from unwash.verification import verify

__all__ = [
    "EvasiveClassifier",
    "InputError",
    "Model",
    "__version__",
    "bench",
    "calibrate",
    "datasets",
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

# Each name is imported on first use, so that `unwash --help` starts at once.
_HOMES = {
    "EvasiveClassifier": "unwash.api.estimator",
    "InputError": "detect.errors",
    "Model": "unwash.results.model",
    "bench": "unwash.api.benchmarking",
    "calibrate": "unwash.api.thresholds",
    "fairwash": "unwash.api.audits",
    "fraud_detect": "unwash.api.detecting",
    "gap_range": "unwash.api.audits",
    "inspect": "unwash.api.inspecting",
    "load_model": "unwash.storage.model_files",
    "load_result": "unwash.api.results",
    "report": "unwash.api.reporting",
    "robustness": "unwash.api.thresholds",
    "verify": "unwash.verification",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "datasets":
            return import_module("unwash.datasets")
        if name in _HOMES:
            return getattr(import_module(_HOMES[name]), name)
        raise AttributeError(f"module 'unwash' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
