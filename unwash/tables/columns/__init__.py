"""How the cells of one column become numbers, dates, decisions, groups, weights or a feature."""
