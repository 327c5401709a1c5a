__version__ = "0.2.0"
FORMAT = 2  # of result.json
MODEL_FORMAT = 2  # the newest of a model's file. Each is written in the oldest format that has its kinds.
CUT_FORMAT = 1
BRANCH_FORMAT = 1
