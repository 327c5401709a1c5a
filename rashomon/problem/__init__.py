"""The statement of a problem: the suing set, its distinct rows, the constraints and the goal."""
