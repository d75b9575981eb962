"""The hardware node and the MuJoCo bridge."""
