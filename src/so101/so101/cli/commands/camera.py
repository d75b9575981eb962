"""`so101 camera`: calibrate a camera, and turn its pixels into points on the table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from scipy.spatial.transform import Rotation

from so101.cli import options
from so101.cli.destinations import IN_DEGREES, angle
from so101.cli.options import JsonOption
from so101.cli.profile_edit import (
    EditedProfileOption,
    NewProfileVoltageOption,
    profile_to_edit,
    save_edited,
)
from so101.cli.recordings import ColumnsOption, UnitsOption, joined
from so101.cli.signatures import expanded
from so101.session.output import emit, progress, say
from so101_description.files import FileKind, check_output
from so101_description.model.dynamics import ArmModel
from so101_description.model.frames import xyzw_of
from so101_description.robot import Matrix, spec_of
from so101_description.servo.profile_file import load_profile
from so101_estimation.camera import mounted, synthetic
from so101_estimation.camera.board import Board, Sighting, calibrate_lens, read_image
from so101_estimation.camera.hand_eye import calibrate_hand_eye, check_pose_count
from so101_estimation.camera.lens import CameraError, load_intrinsics, save_intrinsics
from so101_estimation.camera.mounted import Camera, Mount
from so101_estimation.logs.checks import LARGEST_ANGLE
from so101_estimation.logs.csv_log import VIRTUAL_COLUMN
from so101_estimation.logs.pose_list import read_pose_list, write_pose_list

command = typer.Typer(no_args_is_help=True, help="Calibrate a camera, and locate what it sees.")

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
MAX_IMAGES = 300

Squares = Annotated[str, typer.Option(help="The board's columns x rows.")]
SquareMm = Annotated[float, typer.Option(help="A square's side in mm, as measured on the print.")]
MarkerMm = Annotated[
    float | None, typer.Option(help="A marker's side in mm. Absent: 3/4 of a square.")
]
Dictionary = Annotated[str, typer.Option(help="The board's ArUco dictionary.")]
MountOption = Annotated[Mount, typer.Option(help="On the gripper, or standing beside the arm.")]


@command.command("board")
def print_board(
    out: Annotated[Path, typer.Option(help="The PDF to write.")] = Path("board.pdf"),
    squares: Squares = "7x5",
    square_mm: SquareMm = 25.0,
    dictionary: Dictionary = "4X4_50",
    as_json: JsonOption = False,
) -> None:
    """Write a ChArUco calibration board, to print at 100%."""
    from so101.reports.board_print import write_board_pdf

    check_output(out, FileKind.PDF)
    write_board_pdf(out, _board(squares, square_mm, None, dictionary))
    text = f"Wrote {out}. Print it at 100%, glue it to something flat, and measure a square."
    emit({"out": str(out)}, text, as_json)


@command.command()
def intrinsics(
    images: Annotated[list[Path], typer.Argument(help="Images of the board, or their folder.")],
    out: Annotated[Path, typer.Option(help="The camera_info YAML to write.")],
    squares: Squares = "7x5",
    square_mm: SquareMm = 25.0,
    marker_mm: MarkerMm = None,
    dictionary: Dictionary = "4X4_50",
    as_json: JsonOption = False,
) -> None:
    """Calibrate a lens: focal length, principal point and distortion."""
    check_output(out, FileKind.LENS)
    files = [file for path in images for file in _images_in(path)]
    board = _board(squares, square_mm, marker_mm, dictionary)
    lens, rms = calibrate_lens(_find_boards(board, files))
    save_intrinsics(out, lens)
    (fx, _, cx), (_, fy, cy), _ = lens.matrix
    text = (
        f"{lens.width} x {lens.height}: focal length {fx:.1f}, {fy:.1f} px, principal point "
        f"({cx:.1f}, {cy:.1f}); {len(files)} images fit within {rms:.2f} px RMS. Saved in {out}."
    )
    emit({**lens.to_document(), "images": len(files), "rms_px": rms}, text, as_json)


@command.command("hand-eye")
@expanded
def hand_eye(
    poses: Annotated[Path, typer.Argument(help="A pose list: joint angles, and image.")],
    mount: MountOption,
    intrinsics_path: Annotated[Path, typer.Option("--intrinsics", help="A camera_info YAML.")],
    profile_path: EditedProfileOption,
    name: Annotated[str | None, typer.Option(help="The camera's. Absent: its mount.")] = None,
    voltage: NewProfileVoltageOption = None,
    units: UnitsOption = None,
    columns: ColumnsOption = None,
    squares: Squares = "7x5",
    square_mm: SquareMm = 25.0,
    marker_mm: MarkerMm = None,
    dictionary: Dictionary = "4X4_50",
    as_json: JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Find where a camera is, from images of the board at known poses of the arm."""
    name = name or str(mount)
    mounted.check_name(name)
    listed = read_pose_list(poses, units, joined(columns))
    lens = load_intrinsics(intrinsics_path)
    profile = profile_to_edit(profile_path, voltage, listed.virtual, model)
    check_pose_count(len(listed.joints))
    if "" in listed.images:
        place = listed.places[listed.images.index("")]
        raise CameraError(f"{place} names no image; give each pose one, in a column 'image'")
    board = _board(squares, square_mm, marker_mm, dictionary)
    sightings = _find_boards(board, [poses.parent / image for image in listed.images])
    fit = calibrate_hand_eye(
        sightings, listed.joints + profile.zero_correction, lens, mount, profile.spec
    )
    camera = Camera(name, lens, mount, fit.parent_from_camera, profile.zero_correction)
    save_edited(profile_path, mounted.with_camera(profile, camera), fit.warnings)

    sigma_mm, sigma_deg = 1000 * fit.position_sigma, np.degrees(fit.angle_sigma)
    rms_mm = 1000 * np.sqrt(np.mean(fit.misfit**2))
    result = {
        "frame": camera.frame,
        "parent_frame": mount.parent_frame,
        "position": fit.parent_from_camera[:3, 3],
        "quaternion_xyzw": xyzw_of(fit.parent_from_camera),
        "sigma_mm": sigma_mm,
        "sigma_deg": sigma_deg,
        "poses": len(sightings),
        "rms_mm": rms_mm,
        "warnings": fit.warnings,
    }
    text = (
        f"{camera.frame} is {_describe(fit.parent_from_camera, mount)}, within ±{sigma_mm:.1f} mm "
        f"and ±{sigma_deg:.2f}°.\n{len(sightings)} views agree within {rms_mm:.1f} mm RMS."
    )
    emit(result, text, as_json, listed.virtual)


@command.command()
@expanded
def locate(
    u: Annotated[float, typer.Argument(help="The pixel's column, from the left.")],
    v: Annotated[float, typer.Argument(help="Its row, from the top.")],
    profile_path: Annotated[Path, typer.Option("--profile", help="A profile with the camera.")],
    name: Annotated[str | None, typer.Option(help="Which camera, if there are several.")] = None,
    joints: Annotated[
        tuple[str, str, str, str, str] | None,
        typer.Option(
            metavar="ANGLES",
            help="For a wrist camera: the five arm joints, in radians or as 30deg.",
        ),
    ] = None,
    height: Annotated[
        float, typer.Option(help="The height of the level plane that is seen, in metres.")
    ] = 0.0,
    image: Annotated[Path | None, typer.Option(help="The image, to check its size.")] = None,
    as_json: JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """The point on the table, in the base frame, that a pixel sees."""
    profile = load_profile(profile_path).as_model(model)
    camera = mounted.camera_in(profile, name)
    if image is not None:
        rows, columns = read_image(image).shape
        camera.intrinsics.check_size(columns, rows, str(image))
    base_from_tool = None
    if joints is not None:
        q = np.array([*map(angle, joints), 0.0])
        if np.abs(q).max() > LARGEST_ANGLE:
            raise CameraError(f"--joints {' '.join(joints)} is out of range; {IN_DEGREES}")
        base_from_tool = ArmModel.of(profile).tool_pose(q + profile.zero_correction)
    base_from_camera = camera.base_from_camera(base_from_tool)
    point = mounted.table_point(camera.intrinsics, base_from_camera, (u, v), height)
    warnings = camera.warnings(profile)
    for warning in warnings:
        say(f"warning: {warning}")
    result = {"point": point, "frame": mounted.BASE_FRAME, "warnings": warnings}
    emit(result, "{:z.4f} {:z.4f} {:z.4f}".format(*point), as_json)
    if profile.virtual:
        say("The profile, and so this point, is the virtual arm's.")


@command.command()
def example(
    folder: Annotated[Path, typer.Argument(help="A new folder for the images and poses.csv.")],
    mount: MountOption = Mount.WRIST,
    poses: Annotated[int, typer.Option(min=1, max=MAX_IMAGES, help="How many images.")] = 15,
    seed: Annotated[int, typer.Option(min=0, help="Seed of all that is random.")] = 0,
    as_json: JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Render what `so101 capture` would record, to try calibration without a camera."""
    if folder.exists() and any(folder.iterdir()):
        raise CameraError(f"{folder} is not empty; name a new folder")
    rng, board = np.random.default_rng(seed), Board()
    rig = synthetic.random_rig(mount, board, rng)
    lens = synthetic.Lens(synthetic.WEBCAM)
    joints, images = synthetic.photograph_poses(lens, board, mount, rig, poses, rng, spec_of(model))
    folder.mkdir(parents=True, exist_ok=True)
    names = [f"poses-{index:03}.png" for index in range(1, poses + 1)]
    mark = PngInfo()
    mark.add_text("Source", "virtual")
    for name, image in zip(names, images, strict=True):
        Image.fromarray(image).save(folder / name, pnginfo=mark, compress_level=1)
    write_pose_list(folder / "poses.csv", joints, {"image": names, VIRTUAL_COLUMN: [1] * poses})
    text = f"Wrote {folder / 'poses.csv'}. The camera is truly {_describe(rig[0], mount)}."
    emit({"parent_from_camera": rig[0]}, text, as_json, virtual=True)


def _board(squares: str, square_mm: float, marker_mm: float | None, dictionary: str) -> Board:
    counts = re.fullmatch(r"(\d{1,2})\s*[x×]\s*(\d{1,2})", squares.strip().lower())
    if counts is None:
        raise CameraError(f"--squares {squares!r} is not columns x rows; write it as 7x5")
    ratio = marker_mm / square_mm if marker_mm and square_mm else Board.marker_ratio
    return Board(int(counts[1]), int(counts[2]), square_mm / 1000, ratio, dictionary)


def _images_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES)


def _find_boards(board: Board, files: Sequence[Path]) -> list[Sighting]:
    if len(files) > MAX_IMAGES:
        raise CameraError(f"{len(files)} images are over the limit of {MAX_IMAGES}; 30 are plenty")
    sightings = []
    with progress("Finding the board") as advance:
        for file in files:
            sightings.append(board.find(read_image(file), str(file)))
            advance(len(sightings) / len(files))
    return sightings


def _describe(parent_from_camera: Matrix, mount: Mount) -> str:
    position_mm = 1000 * parent_from_camera[:3, 3]
    rpy_deg = Rotation.from_matrix(parent_from_camera[:3, :3]).as_euler("xyz", degrees=True)
    pose = "({:.1f}, {:.1f}, {:.1f}) mm, rpy ({:.2f}°, {:.2f}°, {:.2f}°)"
    return f"at {pose.format(*position_mm, *rpy_deg)} in {mount.parent_frame}"
