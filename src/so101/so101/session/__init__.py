"""The control loop, its pacing and signals, and the one way in which work ends."""
