"""What is kept on disk: settings, run folders, sweep folders and weights."""
