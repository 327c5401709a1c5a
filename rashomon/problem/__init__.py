"""What is asked: the suing set, its distinct rows, the budget and the goal."""
