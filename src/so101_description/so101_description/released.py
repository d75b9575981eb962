"""Import paths of earlier releases: one table of old and new names, and the hook that reads it."""

import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, ModuleType
from typing import Any

# "module" or "module:Name". A package takes along the modules in it that have no row of their own.
# An old path that is still a module sets `__getattr__ = forward(__name__)` to serve its rows.
MOVED = {
    "so101.api.robot:connect": "so101.api.connecting",
    "so101.tasks.teleop:sample_of": "so101.tasks.leader",
    "so101_bringup.api": "so101.api",
    "so101_bringup.api.messages:Tracked": "so101.tasks.results",
    "so101_bringup.benchmarks": "so101.benchmarks",
    "so101_bringup.benchmarks.cases": "so101.trials.cases",
    "so101_bringup.benchmarks.contact": "so101.trials.contact",
    "so101_bringup.benchmarks.contact_bench": "so101.trials.contact_bench",
    "so101_bringup.benchmarks.feats": "so101.trials.feats",
    "so101_bringup.benchmarks.ladder": "so101.trials.ladder",
    "so101_bringup.benchmarks.paths": "so101.trials.paths",
    "so101_bringup.benchmarks.trial": "so101.trials.trial",
    "so101_bringup.cli": "so101.cli.app",
    "so101_bringup.destinations": "so101.cli.destinations",
    "so101_bringup.gripping": "so101.tasks.grip",
    "so101_bringup.identifying": "so101.tasks.identify",
    "so101_bringup.interrupts": "so101.session.interrupts",
    "so101_bringup.interrupts:HeldError": "so101.session.errors",
    "so101_bringup.interrupts:StoppedError": "so101.session.errors",
    "so101_bringup.loop": "so101.session.loop",
    "so101_bringup.options": "so101.cli.options",
    "so101_bringup.output": "so101.session.output",
    "so101_bringup.pacing": "so101.session.pacing",
    "so101_bringup.paths": "so101.tasks.track",
    "so101_bringup.pick": "so101.tasks.pick",
    "so101_bringup.probing": "so101.tasks.probe",
    "so101_bringup.profile_edit": "so101.cli.profile_edit",
    "so101_bringup.recordings": "so101.cli.recordings",
    "so101_bringup.repeating": "so101.tasks.repeat",
    "so101_bringup.reports": "so101.reports",
    "so101_bringup.saving": "so101.session.saving",
    "so101_bringup.scoring": "so101.tasks.scoring",
    "so101_bringup.session": "so101.session.opening",
    "so101_bringup.streaming": "so101.tasks.stream",
    "so101_bringup.teleop": "so101.tasks.teleop",
    "so101_bringup.tooling": "so101.cli.tooling",
    "so101_bringup.touch_scenes": "so101.tasks.rehearsal",
    "so101_bringup.touching": "so101.tasks.touch",
    "so101_bringup.tuning": "so101.trials.tuning",
    "so101_bringup.yielding": "so101.tasks.guide",
    "so101_controllers.director": "so101_controllers.targets.director",
    "so101_controllers.feedforward": "so101_controllers.laws.feedforward",
    "so101_controllers.ik": "so101_controllers.ik.solver",
    "so101_controllers.ik_kernel": "so101_controllers.ik.kernel",
    "so101_controllers.integral": "so101_controllers.laws.integral",
    "so101_controllers.kinematics": "so101_controllers.ik.kinematics",
    "so101_controllers.laws.admittance": "so101_controllers.laws.touch.admittance",
    "so101_controllers.laws.guide": "so101_controllers.laws.touch.guide",
    "so101_controllers.laws.hybrid": "so101_controllers.laws.touch.hybrid",
    "so101_controllers.laws.impedance": "so101_controllers.laws.touch.impedance",
    "so101_controllers.laws.mppi": "so101_controllers.laws.mppi.law",
    "so101_controllers.mppi": "so101_controllers.laws.mppi",
    "so101_controllers.references": "so101_controllers.targets.references",
    "so101_controllers.repetition": "so101_controllers.targets.repetition",
    "so101_controllers.resting": "so101_controllers.laws.resting",
    "so101_controllers.sampled_target": "so101_controllers.targets.sampled",
    "so101_controllers.slack": "so101_controllers.laws.slack",
    "so101_controllers.streams": "so101_controllers.targets.streams",
    "so101_controllers.streams.following": "so101_controllers.following",
    "so101_controllers.targets": "so101_controllers.targets.basic",
    "so101_controllers.tool_target": "so101_controllers.ik.tool_target",
    "so101_controllers.touch": "so101_controllers.laws.touch",
    "so101_controllers.trajectories": "so101_controllers.targets.trajectories",
    "so101_controllers.waypoints": "so101_controllers.targets.waypoints",
    "so101_description.backups": "so101_description.files",
    "so101_description.chain": "so101_description.model.chain",
    "so101_description.clearance": "so101_description.clearance.checks",
    "so101_description.distance": "so101_description.clearance.distance",
    "so101_description.equation": "so101_description.servo.equation",
    "so101_description.frames": "so101_description.model.frames",
    "so101_description.joints": "so101_description.robot",
    "so101_description.model": "so101_description.model.dynamics",
    "so101_description.poses": "so101_description.robot",
    "so101_description.profile": "so101_description.servo.profile",
    "so101_description.profile_file": "so101_description.servo.profile_file",
    "so101_description.reading": "so101_description.servo.reading",
    "so101_description.residual": "so101_description.servo.residual",
    "so101_description.saving": "so101_description.files",
    "so101_description.scene": "so101_description.clearance.scene",
    "so101_description.scene_file": "so101_description.clearance.scene_file",
    "so101_description.simulation": "so101_description.servo.simulation",
    "so101_description.urdf": "so101_description.model.urdf",
    "so101_description.yaml_file": "so101_description.files",
    "so101_estimation.estimate": "so101_estimation.estimator.estimate",
    "so101_estimation.estimator": "so101_estimation.estimator.kalman",
    "so101_estimation.filter_kernel": "so101_estimation.estimator.kernel",
    "so101_estimation.filter_noise": "so101_estimation.estimator.noise",
    "so101_estimation.offline": "so101_estimation.estimator.offline",
    "so101_estimation.prior": "so101_estimation.estimator.prior",
    "so101_estimation.zeros": "so101_estimation.identification.zeros",
    "so101_hardware.bus": "so101_hardware.feetech.bus",
    "so101_hardware.calibration": "so101_hardware.setup.calibration",
    "so101_hardware.commissioning": "so101_hardware.setup.commissioning",
    "so101_hardware.cycle_kernel": "so101_hardware.feetech.cycle_kernel",
    "so101_hardware.doctor": "so101_hardware.setup.doctor",
    "so101_hardware.guard.machine:State": "so101_hardware.guard.machine:GuardState",
    "so101_hardware.guard:Guard": "so101_hardware.guard.machine",
    "so101_hardware.guard:State": "so101_hardware.guard.machine:GuardState",
    "so101_hardware.port": "so101_hardware.feetech.port",
    "so101_hardware.protocol": "so101_hardware.feetech.protocol",
    "so101_hardware.protocol:Alarm": "so101_hardware.feetech.protocol:ServoAlarm",
    "so101_hardware.registers": "so101_hardware.feetech.registers",
    "so101_hardware.serial_port": "so101_hardware.feetech.serial_port",
    "so101_hardware.servo_setup": "so101_hardware.setup.servo_setup",
    "so101_hardware.survey": "so101_hardware.setup.survey",
    "so101_hardware.takeover": "so101_hardware.setup.takeover",
}


def forward(module: str) -> Callable[[str], Any]:
    """A `__getattr__` that finds what `module` once held."""

    def look_up(name: str) -> Any:
        home, _, new_name = (MOVED.get(f"{module}:{name}") or _new_path(module)).partition(":")
        # Python also asks a package for each of its modules, before it imports one.
        folders = vars(sys.modules[module]).get("__path__", [])
        if home and not name.startswith("__") and not PathFinder.find_spec(name, folders):
            return getattr(importlib.import_module(home), new_name or name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return look_up


def _new_path(module: str) -> str:
    package, _, name = module.rpartition(".")
    if module in MOVED:
        return MOVED[module]
    return f"{MOVED[package]}.{name}" if package in MOVED else ""


class _OldPaths:
    """The last finder that Python asks, so it serves only paths at which there is no file."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        new = _new_path(name)
        try:
            found = importlib.util.find_spec(new) if new else None
        except ModuleNotFoundError:
            return None
        if found is None:
            return None
        is_package = found.submodule_search_locations is not None
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        new = importlib.import_module(_new_path(module.__name__))
        public = [name for name in vars(new) if not name.startswith("_")]
        vars(module).update(
            __doc__=new.__doc__,
            __all__=getattr(new, "__all__", public),
            __getattr__=forward(module.__name__),
        )

    def get_code(self, name: str) -> CodeType:
        """What `python -m` runs."""
        run = f"runpy.run_module({_new_path(name)!r}, run_name='__main__', alter_sys=True)"
        return compile(f"import runpy; {run}", name, "exec")


def install() -> None:
    sys.meta_path.append(_OldPaths())
