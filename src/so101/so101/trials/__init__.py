"""Tasks on virtual arms, scored by the simulator's truth."""
