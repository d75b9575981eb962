"""Convert the real SO-101 runs of isaac-sim2real/sage into the logs that the results use.

python docs/tools/sage_logs.py SAGE_CHECKOUT OUTPUT_FOLDER
"""

import argparse
import csv
import json
from pathlib import Path

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
RUNS = {
    "fit": "chirp_sweep friction_gravity prbs_excitation random_waypoints step_response",
    "slow": "center_workspace repetitive_motion staircase_motion symmetric_motion triangle_wave",
    "check": "coupled_joints frequency_sweep multisine reach_and_return slow_precision "
    "spiral_motion static_holding velocity_ramp",
    "contact": "hold_under_gravity single_joint_wrist_roll workspace_sweep",
}


def convert(run: Path) -> str:
    """The text of a log CSV, from a run's folder."""
    goals, readings = (
        csv.DictReader((run / name).read_text(encoding="utf-8").splitlines())
        for name in ("control.csv", "state_motor.csv")
    )
    lines = [["time", *(f"{joint}.{kind}" for kind in ("goal", "position") for joint in JOINTS)]]
    for goal, reading in zip(goals, readings, strict=True):
        angles = [json.loads(row["positions"])[: len(JOINTS)] for row in (goal, reading)]
        values = (float(reading["timestamp"]) / 1e6, *angles[0], *angles[1])
        lines.append([f"{value:.5f}" for value in values])
    return "".join(",".join(line) + "\n" for line in lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    for folder, names in RUNS.items():
        (arguments.out / folder).mkdir(parents=True, exist_ok=True)
        for name in names.split():
            text = convert(arguments.checkout / "output/real/so101/custom" / name)
            (arguments.out / folder / f"{name}.csv").write_text(text, encoding="utf-8")
