"""Where strategies compete: the task, the referee and the leaderboard."""
