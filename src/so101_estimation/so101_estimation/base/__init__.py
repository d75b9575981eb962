"""Where a mobile robot is, and how it stands: from its wheels, an IMU and markers."""
