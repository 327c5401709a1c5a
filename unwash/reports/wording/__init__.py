"""The sentences and tables of which reports are made. What was reached is never worded as proved."""
