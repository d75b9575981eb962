"""Starting a node, its scratch files, and what its end means for the launch."""

import asyncio
import atexit
import shutil
import tempfile
from pathlib import Path
from typing import Any

import yaml
from launch import Action, LaunchContext
from launch.actions import LogInfo, OpaqueCoroutine, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from so101_bringup.ros.arguments import Arguments
from so101_description.errors import So101Error


def node(
    arguments: Arguments,
    package: str,
    executable: str,
    parameters: dict[str, Any] | None = None,
    /,
    **options: Any,
) -> Node:
    """A node in the arm's namespace. The user's `params_file` outranks `parameters`."""
    clock = {"use_sim_time": True} if arguments.use_sim_time else {}
    values = {
        # As a bare string, a value would be read as YAML, and an id such as 101 become a number.
        name: ParameterValue(value, value_type=type(value))
        for name, value in (clock | (parameters or {})).items()
    }
    files = options.pop("files", [])
    return Node(
        package=package,
        executable=executable,
        parameters=[*files, values, *([arguments.params_file] if arguments.params_file else [])],
        **{"namespace": arguments.namespace or "/", "output": "screen", **options},
    )


def parameter_file(by_node: dict[str, dict[str, Any]]) -> str:
    file = scratch() / "parameters.yaml"
    document = {name: {"ros__parameters": entry} for name, entry in by_node.items()}
    file.write_text(yaml.safe_dump(document), encoding="utf-8")
    return str(file)


def scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="so101-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def end_launch(event: ProcessExited, context: LaunchContext) -> list[Action]:
    """Nothing works without the port's owner. Only an exception makes launch exit non-zero."""
    if event.returncode < 0 and not context.is_shutdown:
        raise So101Error(f"{event.process_name} was killed; the servos keep their last goals")
    if event.returncode > 0:
        raise So101Error(f"{event.process_name} failed; its last message above says why")
    return [] if context.is_shutdown else [Shutdown(reason=f"{event.process_name} has ended")]


def fail_at_the_end(event: ProcessExited, context: LaunchContext) -> list[Action]:
    """Without this process the arm holds. To end the launch now would park it unasked."""
    if not event.returncode or context.is_shutdown:
        return []
    failure = f"{event.process_name} {'was killed' if event.returncode < 0 else 'failed'}"

    async def fail(_: LaunchContext) -> None:
        try:
            await asyncio.Future()  # which launch cancels when it shuts down
        except asyncio.CancelledError:
            raise So101Error(failure) from None

    advice = LogInfo(msg=f"{failure}, and the arm holds: press Ctrl-C, and launch again")
    return [advice, OpaqueCoroutine(coroutine=fail)]
