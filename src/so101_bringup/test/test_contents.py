"""This package holds what launches the robot, and nothing else."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
MOST_LINES = 2000


def test_it_holds_only_launch_matter_and_stays_small():
    files = [
        file.relative_to(PACKAGE)
        for file in PACKAGE.rglob("*.*")
        if not {"test", "launch_test", "__pycache__"} & set(file.relative_to(PACKAGE).parts)
    ]
    allowed = (
        *("CMakeLists.txt", "package.xml", "launch/*.launch.py", "urdf/*.xacro"),
        *("so101_bringup/__*__.py", "so101_bringup/py.typed", "so101_bringup/ros/*.py"),
    )
    others = [file for file in files if not any(map(file.match, allowed))]
    assert all(file.parts[0] == "config" and file.suffix != ".py" for file in others), others
    assert sum((PACKAGE / file).read_bytes().count(b"\n") for file in files) < MOST_LINES
