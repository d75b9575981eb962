"""The base of every node: declared parameters, refusals that are logged, and `main`."""

import gc
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from so101_description.errors import So101Error
from so101_description.ros import qos

IDLE_WAIT = 0.1  # [s] the longest that a node takes to notice a signal
# [s] One Ctrl-C can arrive twice, from the terminal and from launch.
SAME_KEYSTROKE = 0.3

Value = TypeVar("Value", bool, int, float, str)


class So101Node(Node):
    """A node on one thread. Start it with `So101Node.main`.

    It runs on rclpy's events executor, because one pass of the default one costs more than a
    control cycle. Services and timers run whenever the node waits. Messages are only queued then,
    and `attend` hands them on, so that a long one never comes between a reading and its goal.
    """

    def __init__(
        self, name: str, namespace: str | None = None, host: "So101Node | None" = None
    ) -> None:
        """A node with a `host` only publishes, and is served whenever its host waits."""
        super().__init__(name, namespace=namespace)
        self.log = self.get_logger()
        self.stopping = False  # a signal has asked the node to end
        self.insisted = False  # and Ctrl-C came after that
        # The node waits in this, and messages are handed on in between. One with a loop sets it.
        self.pace: Callable[[], None] = self.idle
        self._signalled_at, self._is_receiving, self._has_received = 0.0, False, False
        self._listeners: list[tuple[deque[Any], Callable[[Any], None]]] = []
        self._setters: dict[str, Callable[[Any], None]] = {}
        self._runner: EventsExecutor = host._runner if host else EventsExecutor()
        self._runner.add_node(self)
        self.add_on_set_parameters_callback(self._set_parameters_now)

    @classmethod
    def main(cls) -> None:
        """Run the node until a signal. A failure ends in one message and a non-zero status."""
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        try:
            node = cls()  # type: ignore[call-arg]
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
                    signal.signal(number, node._note_signal)  # under nohup, a hang-up is no stop
            gc.freeze()  # a full collection of all that was imported takes several periods
            try:
                while not node.stopping:
                    node.work()
                node.finish()
            finally:
                node.close()
                node.destroy_node()
        except (So101Error, OSError) as error:
            rclpy.logging.get_logger(cls.__name__).fatal(str(error))
            sys.exit(1)
        except KeyboardInterrupt:  # while starting
            pass
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # launch's copy of it may come late
            rclpy.try_shutdown()

    def work(self) -> None:
        """Wait for something to do, and do it."""
        self._has_received = False
        self.pace()
        if not self._has_received:
            self.receive()
        self._hand_on()

    def attend(self) -> None:
        """Run the callbacks that are ready, without waiting."""
        self.receive()
        self._hand_on()

    def idle(self, timeout: float = IDLE_WAIT) -> None:
        """Wait up to `timeout` [s] for a message that is listened to."""
        self.receive(timeout, lambda: any(messages for messages, _ in self._listeners))

    def receive(self, timeout: float = 0.0, until: Callable[[], object] = lambda: False) -> None:
        """Take in what has come, and what comes in `timeout` [s] or `until` something holds.

        Within a service or a timer it does nothing, because the executor is running already.
        """
        if self._is_receiving:
            return
        deadline, self._is_receiving = time.monotonic() + timeout, True
        try:
            if timeout <= 0.0 or until():
                # A task queues behind all that is ready. A timeout of 0 would give up the core.
                last = self._runner.create_task(lambda: None)
                while not last.done():
                    self._runner.spin_once()
            while not until() and (left := deadline - time.monotonic()) > 0.0:
                self._runner.spin_once(left)
        finally:
            self._is_receiving, self._has_received = False, True

    def destroy_node(self) -> None:
        self._runner.shutdown()  # it holds on to each of the node's subscriptions and services
        super().destroy_node()

    def finish(self) -> None:
        """Called after a signal, while the node can still talk."""

    def close(self) -> None:
        """Called last, whatever happened."""

    def now(self) -> float:
        """ROS time [s]."""
        return 1e-9 * self.get_clock().now().nanoseconds

    def parameter(
        self,
        name: str,
        default: Value,
        description: str,
        *,
        within: tuple[float, float] | None = None,
        choices: Sequence[str] = (),
        on_change: Callable[[Value], None] | None = None,
    ) -> Value:
        """Declare a parameter and return its checked value. Without `on_change` it is read-only.

        `on_change` gets each later value, and refuses it by raising a So101Error.
        """
        kind = type(default)
        allowed = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        rule = f"one of {', '.join(choices)}" if choices else allowed[kind]
        rule += f" from {within[0]:g} to {within[1]:g}" if within else ""

        def checked(value: Any) -> Value:
            value = float(value) if kind is float and type(value) is int else value
            if (
                type(value) is not kind
                or (choices and value not in choices)
                or (within and not within[0] <= value <= within[1])  # type: ignore[operator]
            ):
                raise So101Error(f"the parameter {name} is {value!r}; it must be {rule}")
            return value

        # The typing is dynamic only so that `rate:=100` passes for 100.0.
        descriptor = ParameterDescriptor(
            description=description,
            additional_constraints=rule,
            read_only=on_change is None,
            dynamic_typing=True,
        )
        value = checked(self.declare_parameter(name, default, descriptor).value)
        if on_change is not None:
            self._setters[name] = lambda value: on_change(checked(value))
        return value

    def collect(self, kind: type, topic: str, quality: QoSProfile) -> deque[Any]:
        """Subscribe. The queue that is returned keeps as many messages as `quality` does."""
        messages: deque[Any] = deque(maxlen=quality.depth)
        self.react(kind, topic, messages.append, quality)
        return messages

    def listen(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        quality: QoSProfile = qos.RELIABLE,
        is_stream: bool = False,
    ) -> None:
        """Subscribe. If `callback` raises a So101Error, the log says why the message is refused."""

        def hand_on(message: Any) -> None:
            try:
                callback(message)
            except So101Error as error:
                self.refuse(topic, error, is_stream or quality is qos.LATEST)

        self._listeners.append((self.collect(kind, topic, quality), hand_on))

    def react(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        quality: QoSProfile = qos.RELIABLE,
    ) -> None:
        """Subscribe with a brief `callback`, which runs as soon as the node waits."""
        self.create_subscription(kind, topic, lambda message: callback(message), quality)

    def refuse(self, topic: str, error: So101Error, is_stream: bool = True) -> None:
        """Log why a message is not used: each time, or once a second for a stream."""
        if is_stream:
            self.log.warning(f"Refusing messages on {topic}: {error}", throttle_duration_sec=1.0)
        else:
            self.log.warning(f"Refused a message on {topic}: {error}")

    def offer(self, name: str, action: Callable[[], str]) -> None:
        """A Trigger service. It answers with what `action` returns, or fails with its error."""

        def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.message, response.success = action(), True
            except (So101Error, OSError) as error:
                response.message = str(error)
            return response

        self.create_service(Trigger, name, serve)

    def _hand_on(self) -> None:
        for messages, callback in self._listeners:
            while messages:
                callback(messages.popleft())

    def _set_parameters_now(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name in self._setters:
                    self._setters[parameter.name](parameter.value)
        except So101Error as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _note_signal(self, number: int, _: object) -> None:
        if not self.stopping:
            self.stopping, self._signalled_at = True, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self._signalled_at > SAME_KEYSTROKE:
            self.insisted = True
