"""From one table of runs to reports, the leaderboard and cross-play."""
