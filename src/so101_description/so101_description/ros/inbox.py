"""A subscription that is read when its owner asks, for the topics that set a loop's latency.

rclpy's executor rebuilds its wait set, in Python, for every message. Waiting on one subscription,
in the way of `rclpy.wait_for_message`, keeps that work out of the path from a reading to its goal.
"""

from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile

from so101_description.ros import qos


class _NeverExecuted(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


class Inbox:
    """Holds the newest message of a topic; or, with a deeper `quality`, a queue of them."""

    def __init__(
        self, node: Node, kind: type, topic: str, quality: QoSProfile = qos.LATEST
    ) -> None:
        self._kind = kind
        self._handle = node.create_subscription(
            kind, topic, lambda _: None, quality, callback_group=_NeverExecuted()
        ).handle
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)

    def take(self, timeout: float = 0.0) -> Any:
        """The message; or None, if no new one has come within `timeout` [s]."""
        if timeout > 0.0:
            self._wait_set.clear_entities()
            self._wait_set.add_subscription(self._handle)
            self._wait_set.wait(int(1e9 * timeout))
        taken = self._handle.take_message(self._kind, False)
        return None if taken is None else taken[0]
