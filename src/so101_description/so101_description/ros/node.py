"""The base of every node: declared parameters, refusals that are logged, and `main`."""

import gc
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from so101_description.errors import So101Error
from so101_description.ros import qos
from so101_description.ros.inbox import Doorbell

IDLE_WAIT = 0.1  # [s] the longest that a node takes to notice a signal
# [s] One Ctrl-C can arrive twice, from the terminal and from launch.
SAME_KEYSTROKE = 0.3

Value = TypeVar("Value", bool, int, float, str)


class So101Node(Node):
    """A node on one thread. Start it with `So101Node.main`."""

    def __init__(self, name: str, namespace: str | None = None) -> None:
        super().__init__(name, namespace=namespace)
        self.log = self.get_logger()
        self.stopping = False  # a signal has asked the node to end
        self.insisted = False  # and Ctrl-C came after that
        # A node that is paced by its own input waits in this, and callbacks run in between.
        self.pace: Callable[[], None] | None = None
        self._signalled_at = self._attended_at = 0.0
        self._doorbell = Doorbell(self)
        self._setters: dict[str, Callable[[Any], None]] = {}
        self._runner = SingleThreadedExecutor()
        self._runner.add_node(self)
        self.add_on_set_parameters_callback(self._set_parameters_now)

    @classmethod
    def main(cls) -> None:
        """Run the node until a signal. A failure ends in one message and a non-zero status."""
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        try:
            node = cls()  # type: ignore[call-arg]
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, node._note_signal)
            gc.freeze()  # a full collection of all that was imported takes several periods
            try:
                while not node.stopping:
                    node.work()
                node.finish()
            finally:
                node.close()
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
        if self.pace is None:
            self._runner.spin_once(IDLE_WAIT)
        else:
            self.pace()
            self.attend()

    def attend(self) -> None:
        """Run the callbacks that are ready, without waiting.

        One pass of rclpy's executor costs more than a control cycle, so look before making it.
        """
        now = time.monotonic()
        if now - self._attended_at < IDLE_WAIT and not self._doorbell.rings():
            return
        self._attended_at = now
        with suppress(TimeoutException):
            while True:
                task = self._runner.wait_for_ready_callbacks(timeout_sec=0.0)[0]
                task()
                task.result()  # raises what the callback raised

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

    def listen(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        quality: QoSProfile = qos.RELIABLE,
    ) -> None:
        """Subscribe. If `callback` raises a So101Error, the log says why the message is refused."""

        def receive(message: Any) -> None:
            try:
                callback(message)
            except So101Error as error:
                self.refuse(topic, error, is_stream=quality is qos.LATEST)

        self.create_subscription(kind, topic, receive, quality)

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
