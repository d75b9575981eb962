"""What every command that moves the arm shares: its options, its session, and its result."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from so101.cli import options
from so101.cli.destinations import number
from so101.cli.results import deliver
from so101.cli.watching import watching
from so101.session.loop import Session
from so101.session.opening import open_session
from so101.session.output import say
from so101.session.saving import SavingError, recording
from so101_description.clearance.scene import Scene
from so101_description.clearance.scene_file import load_scene
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output
from so101_description.pair.seat import Seat
from so101_description.robot import LEKIWI, LEKIWI_SO100, SO100, ModelError, spec_of
from so101_description.servo.profile import Profile, ServoSettings
from so101_description.servo.profile_file import load_profile
from so101_hardware.setup.calibration import calibration_path

if TYPE_CHECKING:  # MuJoCo is slow to import
    from so101_hardware.virtual import World


@dataclass
class Control:
    """The options that choose a law."""

    controller: options.ControllerOption = "pd"
    gain: options.GainOption = None
    rate: options.RateOption = 100.0
    like: options.LikeOption = None

    @property
    def gains(self) -> dict[str, float]:
        gains = {}
        for name, equals, value in (text.partition("=") for text in self.gain or ()):
            if not equals:
                raise So101Error(f"--gain {name} has no value; write it as {name}=0.5")
            gains[name.strip()] = number(value)
        return gains


@dataclass
class Connection:
    """The options that name an arm and its surroundings."""

    port: options.PortOption = None
    calibration: options.CalibrationOption = None
    profile: options.ProfileOption = None
    scene: options.SceneOption = None
    yes: options.YesOption = False
    as_json: options.JsonOption = False
    watch: options.WatchOption = False
    model: options.ModelOption = None
    robot_name: str | None = field(default=None, init=False)  # if it is a remembered one
    _unsaved: SavingError | None = field(default=None, init=False)
    _like: Path | None = field(default=None, init=False)

    @property
    def virtual(self) -> bool:
        return self.port is None

    @property
    def files(self) -> list[Path | None]:
        """Those that a session reads."""
        calibration = calibration_path(self.calibration) if self.calibration else None
        return [calibration, self.profile, self.scene, self._like]

    @cached_property
    def seat(self) -> Seat | None:
        """If its robot is one of a pair. A broken pair so refuses only the work that needs it."""
        from so101_hardware.setup.pairs import seat_of  # slow to import

        return seat_of(self.robot_name, shared=not self.virtual) if self.robot_name else None

    @cached_property
    def surroundings(self) -> Scene | None:
        return load_scene(self.scene) if self.scene else None

    @cached_property
    def known(self) -> Profile | None:
        """The profile. One of the virtual arm works through a port, which may be `so101 sim`'s."""
        profile = load_profile(self.profile).as_model(self.model) if self.profile else None
        if profile and profile.virtual and not self.virtual:
            say(
                f"warning: {self.profile} was measured on the virtual arm. If this one is real, "
                "measure it with `so101 identify --port`."
            )
        return profile

    @property
    def _shaped(self) -> bool:
        """Whether the virtual arm was made from the profile that the controller is given."""
        if not self.virtual:
            return False
        from so101_hardware.virtual.arms import shapes_arm

        return shapes_arm(self.known)

    @property
    def _conditions(self) -> dict[str, Any]:
        """What every result, and every failure, says of how it came about."""
        return {"shaped_by_profile": True} if self._shaped else {}

    def on_wheels(self) -> Self:
        """For work that only a LeKiwi can do, so that its model need not be given."""
        if self.model is None:
            is_so100 = self.known is not None and self.known.spec.xacro == SO100.xacro
            self.model = (LEKIWI_SO100 if is_so100 else LEKIWI).model
        if spec_of(self.model).base is None:
            raise ModelError(f"the {spec_of(self.model).name} has no wheels; give --model lekiwi")
        return self

    @contextmanager
    def open(
        self,
        control: Control | None = None,
        world: "World | None" = None,
        settings: ServoSettings | None = None,
    ) -> Iterator[Session]:
        control, known = control or Control(), self.known
        self._like = control.like
        try:
            with (
                ExitStack() as stack,
                open_session(
                    self.port,
                    self.calibration,
                    known,
                    control.controller,
                    control.rate,
                    ask=not self.yes,
                    gains=control.gains,
                    settings=settings,
                    scene=self.surroundings,
                    world=world,
                    real_time=self.watch,
                    like=control.like,
                    model=self.model,
                    seat=self.seat,
                ) as session,
            ):
                if self.watch:
                    stack.enter_context(watching())
                yield session
        except So101Error as error:
            if self._unsaved is not None:
                error.args = (f"{self._unsaved}. Then: {error}",)
            error.result = {**error.result, **self._conditions}
            raise

    def table_world(
        self,
        height: float | None,
        stiffness: float | None,
        tilt_deg: tuple[float, float] | None = None,
    ) -> "World | None":
        """For a virtual arm that is to touch the table: the scene, with its table as given."""
        if not self.virtual:
            return None
        from so101_hardware.virtual import World

        scene = self.surroundings or Scene()
        height = (scene.table_height or 0.0) if height is None else height
        along_x, along_y = map(math.radians, tilt_deg or (0.0, 0.0))
        world = World(height, obstacles=scene.obstacles, table_tilt=(along_x, along_y))
        return world if stiffness is None else replace(world, table_stiffness=stiffness)

    @contextmanager
    def recording(
        self, session: Session, path: Path | None, *inputs: Path | None, seconds: float = 0.0
    ) -> Iterator[None]:
        """Stream a log. If that fails, the session ends as usual, and `show` raises the error."""
        if path is not None:
            check_output(path, FileKind.LOG, [*self.files, *inputs])
        try:
            with recording(session, path, seconds):
                yield
        except SavingError as error:
            self._unsaved = error

    def show(
        self, result: Mapping[str, Any], text: str, save: Callable[[], object] = lambda: None
    ) -> None:
        """`deliver` the result of a session, and fail if its log could not be written."""

        def save_all() -> None:
            save()
            if self._unsaved is not None:
                raise self._unsaved

        if self._shaped:
            text += "\n(virtual arm, shaped by the profile: its errors are optimistic)"
        deliver(save_all, {**result, **self._conditions}, text, self.as_json, self.virtual)
