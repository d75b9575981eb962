"""`so101 zeros`: calibrate the joint zeros and the tool point from touched points."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from so101.cli import options
from so101.cli.options import JsonOption
from so101.cli.profile_edit import (
    EditedProfileOption,
    NewProfileVoltageOption,
    profile_to_edit,
    save_edited,
)
from so101.cli.recordings import ColumnsOption, UnitsOption, joined
from so101.session.output import emit
from so101_description.robot import ARM, JOINT_NAMES
from so101_estimation.camera.mounted import cameras_in
from so101_estimation.identification.zeros import Touches, ZeroFit, fit_zeros
from so101_estimation.logs.pose_list import read_pose_list


def command(
    poses: Annotated[Path, typer.Argument(help="A pose list: joint angles, and x, y, z or point.")],
    profile_path: EditedProfileOption,
    voltage: NewProfileVoltageOption = None,
    units: UnitsOption = None,
    columns: ColumnsOption = None,
    as_json: JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Calibrate the joint zeros and the tool point from points that the tool has touched."""
    listed = read_pose_list(poses, units, joined(columns))
    profile = profile_to_edit(profile_path, voltage, listed.virtual, model)
    fit = fit_zeros(Touches(listed.joints, listed.points, listed.labels, listed.places), profile)
    profile = fit.applied_to(profile)
    stale = [warning for camera in cameras_in(profile) for warning in camera.warnings(profile)]
    save_edited(profile_path, profile, fit.warnings + stale)

    before, after = (1000 * np.sqrt(np.mean(miss**2)) for miss in (fit.miss_before, fit.miss))
    fitted = np.flatnonzero(fit.fitted)
    result = {
        "poses": len(listed.joints),
        "zeros_deg": {JOINT_NAMES[i]: np.degrees(fit.zero_correction[i]) for i in fitted},
        "sigma_deg": {JOINT_NAMES[i]: np.degrees(fit.zero_sigma[i]) for i in fitted},
        "not_fitted": [name for i, name in enumerate(JOINT_NAMES[ARM]) if i not in fitted],
        "tool_point": fit.tool_point if fit.tool_fitted else None,
        "rms_before_mm": before,
        "rms_mm": after,
        "notes": fit.notes,
        "warnings": fit.warnings + stale,
    }
    summary = f"{len(fit.miss)} touches miss by {after:.1f} mm RMS, and did by {before:.1f} mm."
    emit(result, "\n".join([*_rows(fit), summary, *fit.notes]), as_json, listed.virtual)


def _rows(fit: ZeroFit) -> list[str]:
    zeros, sigmas = np.degrees(fit.zero_correction), np.degrees(fit.zero_sigma)
    values = {
        name: f"{zeros[i]:+.2f}° ± {sigmas[i]:.2f}°" if fit.fitted[i] else "not fitted"
        for i, name in enumerate(JOINT_NAMES[ARM])
    }
    tool = "({:.1f}, {:.1f}, {:.1f}) mm".format(*1000 * fit.tool_point)
    values["tool point"] = tool if fit.tool_fitted else "not fitted"
    return [f"{name:<14} {value}" for name, value in values.items()]
