"""A real ACT policy, from its demonstrations to its success on changed arms. It needs LeRobot."""
