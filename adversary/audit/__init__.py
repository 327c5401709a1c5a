"""What the evidence says of a threshold, and the searches for that evidence."""
