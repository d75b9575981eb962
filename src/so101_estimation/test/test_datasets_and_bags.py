"""LeRobot datasets and rosbags."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from so101_description.robot import JOINT_NAMES, TICK, JointLimits
from so101_description.servo.profile import LEROBOT_SETTINGS, ServoSettings
from so101_estimation.logs import LogError, read_log, read_logs, read_path

NAMES = [f"{joint}.pos" for joint in JOINT_NAMES]
LOW, HIGH = np.array([800, 900, 851, 1000, 0, 2000]), np.array([3200, 3211, 3066, 3120, 4095, 3400])
ZERO = np.append((LOW + HIGH)[:5] / 2, LOW[5] + 0.1745 / TICK)
LIMITS = JointLimits((LOW - ZERO) * TICK, (HIGH - ZERO) * TICK)
TICKS = np.random.default_rng(0).integers(2000, 2600, (40, 6))


def as_lerobot(ticks, units):
    """LeRobot's own formulas."""
    fraction = (ticks - LOW) / (HIGH - LOW)
    arm = (ticks - (LOW + HIGH) / 2) * 360 / 4095 if units == "deg" else 200 * fraction - 100
    return np.column_stack([arm[:, :5], 100 * fraction[:, 5]])


def write_dataset(root, episodes, version="v3.0", names=NAMES):
    """`episodes` maps an index to its state; the action is the state one frame later."""
    features = {key: {"names": names} for key in ("action", "observation.state")}
    (root / "meta").mkdir(parents=True)
    (root / "data" / "chunk-000").mkdir(parents=True)
    info = {"codebase_version": version, "features": features}
    (root / "meta" / "info.json").write_text(json.dumps(info))
    tables = {
        f"episode_{index:06}": pa.table(
            {
                "action": list(np.roll(state, -1, axis=0).astype(np.float32)),
                "observation.state": list(state.astype(np.float32)),
                "timestamp": np.arange(len(state), dtype=np.float32) / 30,
                "episode_index": [index] * len(state),
            }
        )
        for index, state in episodes.items()
    }
    if version == "v3.0":
        tables = {"file-000": pa.concat_tables(tables.values())}
    for name, table in tables.items():
        pq.write_table(table, root / "data" / "chunk-000" / f"{name}.parquet")
    return root


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
@pytest.mark.parametrize("units", ["deg", "percent"])
def test_both_units_give_back_the_ticks(tmp_path, version, units):
    state = as_lerobot(TICKS, units)
    root = write_dataset(tmp_path, {0: state[:10], 1: state[10:]}, version)
    log = read_log(root, 1, units, LIMITS)
    np.testing.assert_allclose(log.column("position"), (TICKS[10:] - ZERO) * TICK, atol=1e-6)
    np.testing.assert_array_equal(
        read_path(root, 1, units, LIMITS)[1][0], log.column("position")[1]
    )
    assert log.settings == LEROBOT_SETTINGS
    assert [len(log) for log in read_logs(root, None, units, LIMITS)] == [10, 30]


def test_columns_are_found_by_name_among_telemetry(tmp_path):
    state = np.hstack([np.full((40, 1), 900.0), as_lerobot(TICKS, "deg")[:, ::-1]])
    root = write_dataset(tmp_path, {0: state}, names=["gripper.load", *NAMES[::-1]])
    position = read_log(root, limits=LIMITS).column("position")
    np.testing.assert_allclose(position, (TICKS - ZERO) * TICK, atol=1e-6)


def test_old_names_bring_the_old_zeros(tmp_path):
    folded = np.tile([0.0, 190.0, 180.0, 70.0, 0.0, 0.0], (3, 1))
    root = write_dataset(tmp_path, {0: folded}, "v2.1", [f"main_{joint}" for joint in JOINT_NAMES])
    np.testing.assert_allclose(np.degrees(read_path(root)[1][0, 1:4]), [-100, 90, 70], atol=0.05)


def test_units_are_inferred_only_where_there_is_no_doubt(tmp_path):
    percent = as_lerobot(TICKS, "percent")
    with pytest.raises(LogError, match=r"stores no unit.*--units"):
        read_log(write_dataset(tmp_path / "a", {0: percent}), limits=LIMITS)
    percent[3, 4] = 120.0
    root = write_dataset(tmp_path / "b", {0: percent})
    assert read_log(root, limits=LIMITS).column("position")[3, 4] == pytest.approx(2.094, abs=1e-3)
    for units, message in (("percent", "frame 2: wrist_roll is 120"), ("rad", "--units deg")):
        with pytest.raises(LogError, match=message):
            read_log(root, units=units, limits=LIMITS)


def test_dataset_faults_are_named(tmp_path):
    state = as_lerobot(TICKS, "deg")
    broken = state.copy()
    broken[7, 2] = np.nan
    root = write_dataset(tmp_path / "a", {0: state, 1: state, 2: state, 5: broken})
    for episode, message in (
        (3, "no episode 3; choose --episode from 0 to 2, 5"),
        (None, "holds 4 episodes"),
        (5, "episode 5, frame 6: elbow_flex is NaN"),
    ):
        with pytest.raises(LogError, match=message):
            read_log(root, episode)
    (root / "data" / "chunk-000" / "file-000.parquet").write_text("version git-lfs")
    with pytest.raises(LogError, match="git lfs pull"):
        read_log(root, 0)
    with pytest.raises(LogError, match="not a recording of one SO-101"):
        read_log(write_dataset(tmp_path / "b", {0: state}, names=[f"left_{n}" for n in NAMES]))
    with pytest.raises(LogError, match="neither a file"):
        read_log(tmp_path)


def test_the_real_dataset(shared):
    root = shared / "logs" / "lerobot-v3"
    logs = read_logs(root, units="percent", limits=LIMITS)
    assert (len(logs), sum(map(len, logs))) == (7, 2537)
    assert max(log.column("goal")[:, 2].max() for log in logs) == pytest.approx(LIMITS.upper[2])
    with pytest.raises(LogError, match="--units"):
        read_logs(root, limits=LIMITS)


def write_bag(path, topics, storage=StoragePlugin.MCAP):
    """`topics` maps a name to a string, or to (stamp [s], joint names, positions) per message."""
    store = get_typestore(Stores.ROS2_JAZZY)
    types = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}

    def joint_state(stamp, names, position):
        header = types["Header"](types["Time"](*divmod(round(1e9 * stamp), 10**9)), "")
        return types["JointState"](header, names, np.array(position), np.zeros(0), np.zeros(0))

    with Writer(path, version=8, storage_plugin=storage) as writer:
        for topic, content in topics.items():
            text = isinstance(content, str)
            messages = [types["String"](content)] if text else [joint_state(*m) for m in content]
            kind = messages[0].__msgtype__
            connection = writer.add_connection(topic, kind, typestore=store)
            for index, message in enumerate(messages):
                writer.write(connection, index + 1, store.serialize_cdr(message, kind))
    return path


def ramp(start, first=0, names=JOINT_NAMES, delay=0.0):
    angles = {joint: start + 0.1 * index for index, joint in enumerate(JOINT_NAMES)}
    return [
        (1000 + 0.01 * row + delay, list(names), [angles[name] + 0.01 * row for name in names])
        for row in range(first, 5)
    ]


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_a_bag_pairs_each_reading_with_the_goal_that_answered_it(tmp_path, storage):
    settings = {"p": 24, "i": 0, "d": 32, "acceleration": 0}
    announced = {"settings": settings, "zero_correction": [0.01] * 6, "voltage": 12.1}
    topics = {
        "/follower/joint_states": ramp(2.0),
        "/follower/hardware/readings": ramp(0.0, names=JOINT_NAMES[::-1]),
        "/follower/hardware/goals": ramp(1.0, first=1, delay=0.002),
        "/follower/target": ramp(0.5, first=2),
        "/follower/hardware/settings": json.dumps(announced),
    }
    topics["/follower/hardware/readings"][1] = ramp(0.0, names=JOINT_NAMES[:4])[1]  # lost replies
    bag = write_bag(tmp_path / "bag", topics, storage)
    log = read_log(bag)
    np.testing.assert_allclose(log.time, [0, 0.01, 0.02, 0.03, 0.04], atol=1e-6)
    np.testing.assert_allclose(log.column("position")[1], 0.01 + 0.1 * np.arange(6))
    np.testing.assert_allclose(log.column("goal")[:, 0], [0.0, 1.01, 1.02, 1.03, 1.04])
    assert (log.settings, log.voltage, log.zero_correction[2]) == (ServoSettings(24), 12.1, 0.01)
    assert log.goal_delay == pytest.approx(0.002)
    (storage_file,) = (file for file in bag.iterdir() if file.suffix != ".yaml")
    np.testing.assert_allclose(read_path(storage_file)[1][:, 0], [0.52, 0.53, 0.54])


def test_a_bag_of_two_arms_asks_which(tmp_path):
    topics = {"/leader/joint_states": ramp(1.0), "/follower/joint_states": ramp(0.0)}
    bag = write_bag(tmp_path / "bag", topics)
    for namespace in (None, "left"):
        with pytest.raises(LogError, match="--namespace from follower, leader"):
            read_path(bag, namespace=namespace)
    assert read_path(bag, namespace="leader")[1][0, 0] == 1.0


@pytest.mark.parametrize(
    ("topics", "message"),
    [
        ({"/chatter": "hello"}, "no messages on a joint_states topic, only /chatter"),
        ({"/joint_states": [(1.0, ["Pitch"], [0.0])]}, "unknown joints .'Pitch'"),
        ({"/joint_states": ramp(0.0)[::-1]}, "message 2: time runs backwards"),
        ({"/joint_states": ramp(np.nan)}, "message 1: shoulder_pan is NaN"),
        ({"/joint_states": ramp(45.0)}, "shoulder_pan is 45"),
        ({"/joint_states": ramp(0.0), "/hardware/settings": "{}"}, "not the hardware node's"),
    ],
)
def test_bag_faults_are_named(tmp_path, topics, message):
    with pytest.raises(LogError, match=message):
        read_log(write_bag(tmp_path / "bag", topics))


def test_a_bag_cut_short_is_named(tmp_path):
    (file,) = write_bag(tmp_path / "bag", {"/joint_states": ramp(0.0)}).glob("*.mcap")
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(LogError, match="cannot be read as a rosbag"):
        read_log(file)
