"""The loop of the controller node, which answers each reading with a goal, and its parameters."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import partial

import numpy as np
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from so101_controllers.controller import Controller
from so101_controllers.laws import LAWS, law_class, tuned_gains
from so101_controllers.ros.chain import Chained
from so101_controllers.targets.director import Director
from so101_description.clearance.scene_file import load_scene
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER, JOINT_COUNT, JointLimits, Vector
from so101_description.ros import qos
from so101_description.ros.hardware_link import HardwareLink
from so101_description.ros.hardware_topics import COMMANDS, LATENCY, Settings
from so101_description.ros.inbox import Inbox
from so101_description.ros.messages import joint_state
from so101_description.ros.node import So101Node
from so101_description.servo.reading import Reading
from so101_estimation.estimator.estimate import Estimate

LONGEST_PAUSE = 1.0  # [s] that the arm may be held, or unheard, and still go on with its target
LONGEST_LATENCY = 0.05  # [s] beyond this, predicting the arm does more harm than good
REPEAT_PERIOD = 0.1  # [s] well within the goal controller's time-out
SQUEEZE = 0.04  # [rad] of gap, beyond which the jaw is taken to hold something


class DrivingNode(So101Node):
    """Targets go to `director`. Whenever this node does not drive the arm, they are dropped."""

    controller: Controller  # from the first reading on

    def __init__(self) -> None:
        super().__init__("controller")
        self.director = Director(np.zeros(JOINT_COUNT))
        self.link = HardwareLink(self, self._connect, self._answer, self._prepare)
        self._latency = Inbox(self, Float64, LATENCY)
        self.observers: list[Callable[[Estimate], None]] = []  # called once the goal is on its way
        self._gains: dict[str, dict[str, float]] = {}
        self._law = self.parameter(
            "controller", "pd", "The control law", choices=tuple(LAWS), on_change=self._switch
        )
        self._declare_gains(self._law)
        self.frame_prefix = self.parameter("frame_prefix", "", "Of the arm's tf frames")
        scene = self.parameter("scene", "", "A scene file, for a law that avoids obstacles")
        self.scene = load_scene(scene) if scene else None
        self._like = self.parameter("like", "", "For mimic: a profile, a dataset or an MJCF file")
        chained = self.parameter("use_ros2_control", False, "Goals go to the goal controller")
        self._chain = Chained(self, self.link, self.director, self._end_grip) if chained else None
        self._in_charge = not chained
        self._goals = self.create_publisher(
            JointState, "~/goals" if chained else COMMANDS, qos.RELIABLE
        )
        self._target = self.create_publisher(JointState, "target", qos.RELIABLE)
        self._idle = "no reading has come yet"  # why this node does not drive the arm
        self._moved_at = self._read_at = -math.inf
        self._answered = JointState()

    @property
    def drives(self) -> bool:
        """Whether this node's goals go to the arm."""
        return not self._idle

    def time_for_target(self) -> float:
        """Now [s], on the director's clock.

        Raises:
            So101Error: this node does not drive the arm, so a target would be dropped.
        """
        if self._idle:
            raise So101Error(self._idle)
        return self.link.arm_time(self.now())

    def _connect(self, settings: Settings) -> None:
        profile, limits, period = settings.profile, settings.limits, settings.period
        gains = self._gains_of(self._law)
        twin = None
        if self._like:
            from so101_controllers.laws.mimic.likeness import twin_of  # slow to import

            self.log.info(f"Reading {self._like}, which mimic moves like")
            twin = twin_of(self._like, JointLimits(*np.subtract(limits, profile.zero_correction)))
        self.controller = Controller(
            self._law, profile, limits, period, gains, self.scene, twin=twin
        )
        self._announce()

    def _end_grip(self) -> None:
        if hasattr(self, "controller"):
            self.controller.grip = None

    def _prepare(self) -> None:
        if self._chain is not None:
            self._in_charge = self._chain.update(self.link.arm_time(self.now()))
        if latency := self._latency.take():
            self.controller.estimator.known_latency = min(latency.data, LONGEST_LATENCY)

    def _answer(self, reading: Reading) -> None:
        controller, status, now = self.controller, self.link.status, reading.time
        if not status.torque_on:
            controller.estimator.restart()
        estimate = controller.observe(reading)
        if not self._in_charge:
            self._idle = "its goal controller is not active; see `ros2 control list_controllers`"
        elif status.refusal:
            self._idle = status.refusal
        elif status.moving or status.state == "holding":
            self._idle = ""
        else:
            self._idle = f"the arm's state is {status.state}; see hardware/state"
        if status.moving:
            self._moved_at = now
        self.director.held_at = self._place(estimate) if status.state == "holding" else None
        held_for = now - max(self._moved_at, self.director.followed_at)
        if self._idle or held_for > LONGEST_PAUSE or not 0 <= now - self._read_at <= LONGEST_PAUSE:
            self.restart(estimate)
        self._read_at = now
        goal = reading.goal if self._idle else controller.goal(self.director, now)
        self._answered = joint_state(now, goal)
        self._goals.publish(self._answered)
        if self._in_charge:
            target = self.director.sample(now)
            self._target.publish(joint_state(now, target.position, target.velocity))
        for observer in self.observers:
            observer(estimate)

    def _place(self, estimate: Estimate) -> Vector:
        """Where the arm is. A jaw that squeezes is at its goal, so that it keeps its grip."""
        position, goal = estimate.position.copy(), estimate.reading.goal
        if abs(goal[GRIPPER] - position[GRIPPER]) > SQUEEZE:
            position[GRIPPER] = goal[GRIPPER]
        return position

    def restart(self, estimate: Estimate) -> None:
        """The target becomes the place where the arm is."""
        position = self._place(estimate)
        velocity = estimate.velocity * self.link.status.moving * (position == estimate.position)
        self.director.restart(estimate.time, position, velocity)
        self.controller.law.reset()
        if self._chain is not None:
            self._chain.abandon()

    def _switch(self, name: str) -> None:
        self._declare_gains(name)
        if hasattr(self, "controller"):
            touched = self.controller.law.force_budget is not None
            with self._keeping_the_chain():
                self.controller.use(name, self._gains_of(name))
            if touched and self.drives:  # the old target may lie in the table, or far behind
                self.restart(self.controller.estimate)
            self._announce()
        self._law = name

    @contextmanager
    def _keeping_the_chain(self) -> Iterator[None]:
        """A law's first use compiles it, and the goal controller would take this node for dead.

        So the last goal is repeated. With its old stamp it goes no further, and the guard holds.
        """
        done = threading.Event()

        def repeat() -> None:
            while self._chain is not None and not done.wait(REPEAT_PERIOD):
                self._goals.publish(self._answered)

        repeater = threading.Thread(target=repeat)
        repeater.start()
        try:
            yield
        finally:
            done.set()
            repeater.join()

    def _announce(self) -> None:
        name, needed = self.controller.name, self.controller.law.settings
        self.log.info(f"The law is {name}")
        if needed != self.link.settings.profile.settings:
            self.log.warning(f"{name} is meant for other servo settings, which need a relaunch")

    def _declare_gains(self, law: str) -> None:
        """Each gain of a law becomes the live parameter `<law>.<gain>`, once that law is chosen."""
        if law in self._gains:
            return
        defaults = law_class(law).gains
        self._gains[law] = {
            gain.name: self.parameter(
                f"{law}.{gain.name}",
                float(getattr(defaults, gain.name)),
                gain.metadata["description"],
                within=gain.metadata["range"],
                on_change=partial(self._set_gain, law, gain.name),
            )
            for gain in fields(defaults)
        }

    def _gains_of(self, law: str) -> dict[str, float]:
        """A law's parameters, after the profile's tuned gains have replaced those left unset."""
        defaults, tuned = law_class(law).gains, tuned_gains(self.link.settings.profile, law)
        defaults.updated(tuned)  # refuses a gain that is unknown or out of range
        for name, value in tuned.items():
            if self._gains[law][name] == getattr(defaults, name):
                self.set_parameters([Parameter(f"{law}.{name}", value=value)])
        return self._gains[law]

    def _set_gain(self, law: str, name: str, value: float) -> None:
        if hasattr(self, "controller") and self.controller.name == law:
            self.controller.law.gains = self.controller.law.gains.updated({name: value})
        self._gains[law][name] = value
