"""The benchmark of attack strategies: the task that each gets, the referee that scores it, and the leaderboard."""
