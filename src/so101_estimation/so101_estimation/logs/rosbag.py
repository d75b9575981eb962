"""ROS 2 bags, MCAP or SQLite, and ROS 1 bags, read without ROS."""

import json
import logging
from array import array
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_description.servo.profile import ServoSettings
from so101_estimation.logs import checks
from so101_estimation.logs.advice import advice
from so101_estimation.logs.conversion import Angles, to_radians
from so101_estimation.logs.headings import SKIP, Heading
from so101_estimation.logs.joints import find_joints, tell_how_read
from so101_estimation.logs.layout import is_known
from so101_estimation.logs.log import Log, LogError, bridge_gaps, check_row_count
from so101_estimation.logs.options import ReadOptions
from so101_estimation.logs.units import Units

JOINT_STATE = "sensor_msgs/msg/JointState"
READING_TOPICS = ("hardware/readings", "joint_states")  # the first has the port's own time stamps
COMMAND_TOPICS = {"goal": "hardware/goals", "target": "target"}
SETTINGS_TOPIC = "hardware/settings"

logger = logging.getLogger(__name__)


def read_bag(path: Path, options: ReadOptions) -> Log:
    """One row per reading, with the goal and the target of the same cycle."""
    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as bag:
            return _read(bag, path, *_choose_arm(bag, path, options))
    except LogError:
        raise
    except Exception as error:  # each storage and compression library has errors of its own
        raise LogError(
            f"{path} cannot be read as a rosbag ({error}); "
            "if its recording was cut short, repair it with `ros2 bag reindex` or `mcap recover`"
        ) from error


def _choose_arm(bag: AnyReader, path: Path, options: ReadOptions) -> tuple[str, str, ReadOptions]:
    """The prefix of one arm's topics, such as "/follower/", its readings, and the options left."""
    topics = [name for name, topic in bag.topics.items() if _has_joint_states(topic)]
    arms = {
        topic.removesuffix(reading): topic
        for reading in reversed(READING_TOPICS)
        for topic in topics
        if f"/{topic}".endswith(f"/{reading}")
    }
    others = {f"{topic}/": topic for topic in topics if topic not in arms.values()}
    if not topics:
        raise LogError(
            f"{path} has no messages on a joint_states topic, only "
            f"{', '.join(bag.topics) or 'nothing'}; record that topic too"
        )
    wanted, matching = options.namespace, list(arms or others)
    if wanted is not None:
        matching = [one for one in arms | others if one.strip("/") == wanted.strip("/")]
    if on_side := [one for one in matching if options.side and options.side in one.lower()]:
        matching, options = on_side, replace(options, side=None)
    if len(matching) != 1:
        fault = "holds several arms" if wanted is None else f"has no arm in {wanted!r}"
        choices = ", ".join(sorted(prefix.strip("/") or "/" for prefix in arms or others))
        raise LogError(f"{path} {fault}; choose --namespace from {choices}")
    prefix = matching[0]
    own = (*READING_TOPICS, *COMMAND_TOPICS.values())
    if unread := [t for key, t in others.items() if key != prefix and not t.endswith(own)]:
        logger.warning("%s: left out %s; --namespace reads one.", path, ", ".join(unread))
    return prefix, (arms | others)[prefix], options


def _has_joint_states(topic: Any) -> bool:
    return topic is not None and topic.msgtype == JOINT_STATE and topic.msgcount > 0


def _read(bag: AnyReader, path: Path, prefix: str, readings: str, options: ReadOptions) -> Log:
    time, position = _series(bag, path, readings, options)
    columns, delay = {"position": position}, 0.0
    # A goal answers a reading a moment after it, so each row reaches half a period ahead.
    reach = time + (np.median(np.diff(time)) / 2 if len(time) > 1 else 0.0)
    for kind, topic in COMMAND_TOPICS.items():
        if _has_joint_states(bag.topics.get(prefix + topic)):
            stamps, values = _series(bag, path, prefix + topic, options)
            latest = np.searchsorted(stamps, reach, side="right") - 1
            columns[kind] = values[latest]
            # Until its first goal the arm is limp, which is a goal equal to the reading.
            before = position + 0 * values[0] if kind == "goal" else np.full_like(position, np.nan)
            columns[kind][latest < 0] = before[latest < 0]
            new = np.diff(latest, prepend=-1) > 0
            if kind == "goal" and new.any():
                delay = float(np.median((stamps[latest] - time)[new]))
    conditions = _conditions(bag, path, prefix + SETTINGS_TOPIC)
    return Log(time - time[0], columns, name=str(path), goal_delay=delay, **conditions)


def _series(bag: AnyReader, path: Path, topic: str, options: ReadOptions) -> tuple[Vector, Matrix]:
    """The times and positions of a JointState topic, interpolated where a message omits a joint."""
    name = f"{path}, {topic}"
    check_row_count(bag.topics[topic].msgcount, name)
    stamps, seen = array("d"), defaultdict[str, tuple[Any, Any]](lambda: (array("l"), array("d")))
    for connection, received_ns, data in bag.messages(bag.topics[topic].connections):
        message: Any = bag.deserialize(data, connection.msgtype)
        for joint, value in zip(message.name, message.position.tolist(), strict=False):
            seen[joint][0].append(len(stamps))
            seen[joint][1].append(value)
        stamp = message.header.stamp
        stamps.append(stamp.sec + 1e-9 * stamp.nanosec or 1e-9 * received_ns)

    values = np.full((len(stamps), JOINT_COUNT), np.nan)
    missing = np.ones(values.shape, np.bool_)
    for text, joint in _joints_among(list(seen), name, options).items():
        rows, positions = seen[text]
        values[rows, joint], missing[rows, joint] = positions, False
    kept = np.flatnonzero(~missing.all(axis=1))  # wheels may share the topic, on their own clock
    kept = kept[np.diff(np.frombuffer(stamps)[kept], append=np.inf) != 0]  # a stamp may come twice
    time, values, missing = np.frombuffer(stamps)[kept], values[kept], missing[kept]

    def place(index: int) -> str:
        return f"{name}, message {kept[index] + 1}"

    checks.check_time(time, place)
    checks.check_finite(np.where(missing, 0.0, values), list(range(JOINT_COUNT)), place)
    # ROS has radians, so a --units that is meant for the files beside this one must not apply.
    units = options.units if np.nanmax(np.abs(values)) > checks.LARGEST_ANGLE else Units.RAD
    angles = Angles({"position": values}, {"position": units}, name, place)
    to_radians(angles, options)
    bridge_gaps(time, angles.columns["position"], missing)
    return time, angles.columns["position"]


def _joints_among(names: list[str], place: str, options: ReadOptions) -> dict[str, int]:
    headings = options.renaming.apply([Heading.of(name) for name in names], is_known, place)
    joints = find_joints(headings, options.side, place, any_prefix=True)
    if not joints:
        raise LogError(
            f"{place} has positions only for the unknown joints {names}; "
            + advice(headings, range(len(names)), bare=True)
        )
    unused = [h.text for c, h in enumerate(headings) if c not in joints and h.name != SKIP]
    tell_how_read(headings, joints, unused, place)
    return {names[column]: found.joint or 0 for column, found in joints.items()}


def _conditions(bag: AnyReader, path: Path, topic: str) -> dict[str, Any]:
    """The servo settings, zero corrections and voltage that the hardware node announced last."""
    conditions: dict[str, Any] = {}
    if topic not in bag.topics:
        return conditions
    for connection, _, data in bag.messages(bag.topics[topic].connections):
        message: Any = bag.deserialize(data, connection.msgtype)
        try:
            announced = json.loads(message.data)
            conditions = {
                "settings": ServoSettings(**announced["settings"]),
                "zero_correction": np.reshape(announced["zero_correction"], JOINT_COUNT) * 1.0,
                "voltage": float(announced["voltage"]),
                "virtual": announced.get("virtual") is True,
                "model": announced.get("profile", {}).get("robot_model"),
            }
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LogError(
                f"{path}, {topic} is not the hardware node's JSON ({error!r}); "
                "leave that topic out of the bag"
            ) from None
    return conditions
