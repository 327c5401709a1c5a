__version__ = "0.2.0"
FORMAT = 2  # of result.json
MODEL_FORMAT = 1  # of the files of models and cuts
