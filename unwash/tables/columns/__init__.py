"""What a column's values mean: numbers, dates, decisions, groups or features."""
