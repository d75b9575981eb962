"""ROS 2 bags, MCAP or SQLite, read without ROS."""

import json
from array import array
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from so101_description.robot import JOINT_COUNT, JOINT_NAMES, Matrix, Vector
from so101_description.servo.profile import ServoSettings
from so101_estimation.logs import checks
from so101_estimation.logs.log import Log, LogError, bridge_gaps, check_row_count
from so101_estimation.logs.units import Units

JOINT_STATE = "sensor_msgs/msg/JointState"
READING_TOPICS = ("hardware/readings", "joint_states")  # the first has the port's own time stamps
COMMAND_TOPICS = {"goal": "hardware/goals", "target": "target"}
SETTINGS_TOPIC = "hardware/settings"


def read_bag(path: Path, namespace: str | None) -> Log:
    """One row per reading, with the goal and the target of the same cycle."""
    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as bag:
            return _read(bag, path, _choose_namespace(bag, path, namespace))
    except LogError:
        raise
    except Exception as error:  # each storage and compression library has errors of its own
        raise LogError(
            f"{path} cannot be read as a rosbag ({error}); "
            "if its recording was cut short, repair it with `ros2 bag reindex` or `mcap recover`"
        ) from error


def _choose_namespace(bag: AnyReader, path: Path, wanted: str | None) -> str:
    """The prefix of one arm's topics, such as "/follower/"."""
    topics = [name for name, topic in bag.topics.items() if _has_joint_states(topic)]
    found = sorted(
        {
            topic.removesuffix(reading)
            for topic in topics
            for reading in READING_TOPICS
            if f"/{topic}".endswith(f"/{reading}")
        }
    )
    if not found:
        raise LogError(
            f"{path} has no messages on a joint_states topic, only "
            f"{', '.join(bag.topics) or 'nothing'}; record that topic too"
        )
    matching = [one for one in found if wanted is None or one.strip("/") == wanted.strip("/")]
    if len(matching) != 1:
        fault = "holds several arms" if wanted is None else f"has no arm in {wanted!r}"
        choices = ", ".join(prefix.strip("/") or "/" for prefix in found)
        raise LogError(f"{path} {fault}; choose --namespace from {choices}")
    return matching[0]


def _has_joint_states(topic: Any) -> bool:
    return topic is not None and topic.msgtype == JOINT_STATE and topic.msgcount > 0


def _read(bag: AnyReader, path: Path, prefix: str) -> Log:
    def has(topic: str) -> bool:
        return _has_joint_states(bag.topics.get(prefix + topic))

    time, position = _series(bag, path, prefix + next(filter(has, READING_TOPICS)))
    columns, delay = {"position": position}, 0.0
    # A goal answers a reading a moment after it, so each row reaches half a period ahead.
    reach = time + (np.median(np.diff(time)) / 2 if len(time) > 1 else 0.0)
    for kind, topic in COMMAND_TOPICS.items():
        if has(topic):
            stamps, values = _series(bag, path, prefix + topic)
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


def _series(bag: AnyReader, path: Path, topic: str) -> tuple[Vector, Matrix]:
    """The times and positions of a JointState topic, interpolated where a message omits a joint."""
    check_row_count(bag.topics[topic].msgcount, f"{path}, {topic}")
    stamps, rows, omissions = array("d"), array("d"), bytearray()
    joint_of: dict[str, int | None] = {}
    for connection, received_ns, data in bag.messages(bag.topics[topic].connections):
        message: Any = bag.deserialize(data, connection.msgtype)
        row, omitted = [np.nan] * JOINT_COUNT, [True] * JOINT_COUNT
        for name, value in zip(message.name, message.position.tolist(), strict=False):
            if name not in joint_of:  # names may carry a frame prefix
                matches = (i for i, joint in enumerate(JOINT_NAMES) if name.endswith(joint))
                joint_of[name] = next(matches, None)
            if (joint := joint_of[name]) is not None:
                row[joint], omitted[joint] = value, False
        stamp = message.header.stamp
        stamps.append(stamp.sec + 1e-9 * stamp.nanosec or 1e-9 * received_ns)
        rows.extend(row)
        omissions.extend(omitted)
    kept = np.flatnonzero(np.diff(stamps, append=np.inf) != 0)  # a stamp may be published twice
    time, values = np.frombuffer(stamps)[kept], np.frombuffer(rows).reshape(-1, JOINT_COUNT)[kept]
    missing = np.frombuffer(omissions, np.bool_).reshape(-1, JOINT_COUNT)[kept]
    if missing.all():
        raise LogError(
            f"{path}, {topic} has positions only for the unknown joints {list(joint_of)}; "
            f"an SO-101 has {', '.join(JOINT_NAMES)}"
        )

    def place(index: int) -> str:
        return f"{path}, {topic}, message {kept[index] + 1}"

    checks.check_time(time, place)
    checks.check_finite(np.where(missing, 0.0, values), list(range(JOINT_COUNT)), place)
    checks.check_range(values, Units.RAD, place)
    bridge_gaps(time, values, missing)
    return time, values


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
            }
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LogError(
                f"{path}, {topic} is not the hardware node's JSON ({error!r}); "
                "leave that topic out of the bag"
            ) from None
    return conditions
