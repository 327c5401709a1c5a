"""Read the cells of one column as numbers, dates, decisions, groups, weights or a feature."""
