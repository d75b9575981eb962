"""The packages depend on each other in one direction, and only `ros` folders know of ROS."""

import ast
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2]
MAY_IMPORT = {
    "description": set(),
    "hardware": {"description"},
    "estimation": {"description"},
    "controllers": {"description", "estimation"},
}


def imports(package):
    for file in (SOURCES / f"so101_{package}" / f"so101_{package}").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield file, (node.module or "").split(".")[0]
            elif isinstance(node, ast.Import):
                yield from ((file, alias.name.split(".")[0]) for alias in node.names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_below_it(package):
    used = {
        name.removeprefix("so101_") for _, name in imports(package) if name.startswith("so101_")
    }
    assert used - {package} == MAY_IMPORT[package]


@pytest.mark.parametrize("package", [*MAY_IMPORT, "bringup"])
def test_only_ros_folders_import_rclpy(package):
    assert {file.parent.name for file, name in imports(package) if name == "rclpy"} <= {"ros"}
