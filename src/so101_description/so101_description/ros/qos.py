"""The three qualities of service in the graph."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# For a subscriber that wants only the newest sample. It matches any publisher.
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# For events, and for every stream's publisher: a recorder or RViz may then ask for all of it.
RELIABLE = QoSProfile(depth=10)
# For a state that a late subscriber must still hear.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
