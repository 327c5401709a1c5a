"""Files and Python objects in, a `Table` of named columns out."""
