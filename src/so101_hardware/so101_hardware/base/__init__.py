"""The wheels of a mobile robot, on the same bus as its arm."""
