"""Two ways round rclpy's executor, which rebuilds its wait set in Python for every message.

Both use a wait set of their own, in the way of `rclpy.wait_for_message`. That keeps the executor
out of the path from a reading to its goal.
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


class Doorbell:
    """Tells whether a message, a request, a response or a timer awaits a node's executor.

    Requests for parameters do not ring it: there are six such services, and none is urgent.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._sizes: tuple[int, ...] = ()

    def rings(self) -> bool:
        node = self._node
        handles = {
            "subscription": [
                subscription.handle
                for subscription in node.subscriptions
                if not isinstance(subscription.callback_group, _NeverExecuted)
            ],
            "timer": [timer.handle for timer in node.timers],
            "client": [client.handle for client in node.clients],
            "service": [one.handle for one in node.services if "parameter" not in one.srv_name],
        }
        if (sizes := tuple(map(len, handles.values()))) != self._sizes:
            self._sizes = sizes
            self._wait_set = rclpy_implementation.WaitSet(
                sizes[0], 0, *sizes[1:], 0, node.context.handle
            )
        wait_set = self._wait_set
        wait_set.clear_entities()
        for kind, ones in handles.items():
            add = getattr(wait_set, f"add_{kind}")
            for handle in ones:
                add(handle)
        wait_set.wait(0)
        return any(map(wait_set.get_ready_entities, handles))
