"""Where the arm should go and which goals take it there: targets, laws, IK and planning."""
