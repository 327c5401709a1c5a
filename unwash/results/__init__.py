"""The parts that the commands' results share, as frozen data, and how each is derived from evidence."""
