"""What every node shares. Only the `ros` folders import rclpy."""
