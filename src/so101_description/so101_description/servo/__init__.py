"""The servo: its equation, its readings, and the profile that holds one arm's parameters."""
