"""The loop that runs any learner, and what it returns."""
