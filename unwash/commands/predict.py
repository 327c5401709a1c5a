"""`unwash predict`: apply an exported model to rows. In Python that is `load_model(path).predict(X)`."""

import sys
from collections.abc import Mapping
from typing import Any

import pandas as pd

from detect.progress import uncounted_stage
from unwash.notices import Notices
from unwash.results.model import draw
from unwash.storage.model_files import load_model


def from_the_shell(arguments: dict[str, Any], flags: Mapping[str, Any]) -> None:
    """Print CSV with a `prediction` for each row and, for a mixture, the `probability` with which it was drawn."""
    loaded = load_model(arguments.pop("model"))
    seed = arguments.pop("seed", None)
    is_a_mixture = loaded.kind == "mixture"
    if seed is not None and not is_a_mixture:
        Notices().ignored("seed", "on a model that is not a mixture")
    with uncounted_stage("Predicting"):
        chances = loaded.chance_of_positive(**arguments)
    predictions = pd.DataFrame({"prediction": draw(chances, seed or 0)})
    if is_a_mixture:
        predictions["probability"] = chances
    predictions.to_csv(sys.stdout, index=False, lineterminator="\n")
