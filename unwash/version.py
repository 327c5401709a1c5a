__version__ = "0.2.0"
FORMAT = 1  # of saved results and models
