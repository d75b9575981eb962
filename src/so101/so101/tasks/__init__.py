"""One file for each job. A task takes a session and returns a result."""
