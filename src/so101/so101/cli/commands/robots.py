"""`so101 robots`: list what `so101 setup` has remembered."""

from dataclasses import asdict
from typing import Any

from so101.cli import options
from so101.session.output import emit
from so101_description.errors import So101Error
from so101_description.robot import spec_of
from so101_hardware.setup.pairs import load_pair, pair_names
from so101_hardware.setup.robots import Remembered, home, load_robot, robot_names


def command(as_json: options.JsonOption = False) -> None:
    """List the remembered robots. To forget or rename one, delete or rename its folder."""
    robots, lines = [], []
    for name in robot_names():
        try:
            robot = load_robot(name)
            robots.append(described(robot))
            kind = f"simulated {robot.role}" if robot.simulated else robot.role
            kind += f" ({spec_of(robot.model).name})" if robot.model else ""
            state = "ready" if robots[-1]["ready"] else f"not finished: {robot.finish}"
            lines.append(f"{name}: a {kind}, set up on {robot.port}; {state}")
        except So101Error as error:
            robots.append({"name": name, "ready": False, "error": str(error)})
            lines.append(f"{name}: {error}")
    pairs = [load_pair(name) for name in pair_names()]
    lines += [f"{pair.name}: the pair of {' and '.join(pair.robots)}" for pair in pairs]
    folder = home() / "robots"
    last = (
        f"They are kept in {folder}." if robots else "No robot is set up; run `so101 setup NAME`."
    )
    paired = {"pairs": [asdict(pair) for pair in pairs]} if pairs else {}
    emit({"folder": str(folder), "robots": robots, **paired}, "\n".join([*lines, last]), as_json)


def described(robot: Remembered) -> dict[str, Any]:
    files = {
        "calibration": robot.calibration_file if robot.calibration else None,
        "profile": robot.profile_file,
        "scene": robot.scene_file,
        "self_test": robot.self_test_file,
    }
    return {
        "name": robot.name,
        "role": robot.role,
        "model": spec_of(robot.model).model,
        "ready": bool(robot.calibration) and (robot.role == "leader" or robot.is_measured),
        "port": robot.port,
        "folder": str(robot.folder),
        **{key: str(file) if file and file.exists() else None for key, file in files.items()},
    }
