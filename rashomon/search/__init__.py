"""The schedule of a search, the reduction, and the store of what has been found. Start at `sweep`."""
