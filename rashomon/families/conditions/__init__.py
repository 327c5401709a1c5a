"""What trees, rule lists and scorecards share: each is made of conditions, and one search serves them all."""
