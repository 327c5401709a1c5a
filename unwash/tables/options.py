from unwash.options.groups import MEASURED, DataOptions, FileOptions

__all__ = ["MEASURED", "DataOptions", "FileOptions"]
