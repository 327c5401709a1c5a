"""The schedule of a search, the reduction, and what has been found."""
