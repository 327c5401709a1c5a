"""The one place where tables are read, from files and from Python objects alike."""
