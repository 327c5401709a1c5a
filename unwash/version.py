__version__ = "0.3.0"
FORMAT = 3  # of result.json
MODEL_FORMAT = 3  # the newest of a model's file. Each is written in the oldest format that means the same.
CUT_FORMAT = 1
ARRAY_FORMAT = 1  # of each file of arrays, such as a branch certificate
