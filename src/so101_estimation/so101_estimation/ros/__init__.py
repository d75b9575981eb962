"""The nodes of this package. Only the `ros` folders import rclpy."""
