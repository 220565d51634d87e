"""The leaderboard: from runs on the benchmark's tasks to ranks, tables and a figure."""
