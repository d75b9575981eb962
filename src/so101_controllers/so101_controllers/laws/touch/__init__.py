"""What the laws that touch have in common, and the gripper."""
