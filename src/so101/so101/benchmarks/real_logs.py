"""Fit real logs, and predict other runs of the same arm from their goals alone.

python -m so101.benchmarks.real_logs FIT_FOLDER CHECK_FOLDER
"""

import argparse
from pathlib import Path
from time import process_time

import numpy as np

from so101.reports.fit_summary import fit_text
from so101_description.servo.profile import LEROBOT_SETTINGS
from so101_estimation.identification.fit import fit_profile
from so101_estimation.identification.replay import predict
from so101_estimation.logs import read_log


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs=2, metavar="FOLDER")
    fitted, checked = (
        [read_log(path) for path in sorted(folder.glob("*.csv"))]
        for folder in parser.parse_args().folders
    )
    began = process_time()
    fit = fit_profile(fitted)
    print(f"{fit_text(fit)}\nRamps: {fit.ramps}. CPU: {process_time() - began:.0f} s.")
    for title, logs in (("fitted", fitted), ("not fitted", checked)):
        print(f"\n{title + ' [mrad]':22}{'replay':>8}{'ramp off':>10}{'ramp 254':>10}{'goal':>8}")
        rows = []
        for log in logs:
            runs = [
                predict(log, fit.profile, ramp) for ramp in (None, 0, LEROBOT_SETTINGS.acceleration)
            ]
            rows.append(1000 * np.array([*(run.rms for run in runs), runs[0].goal_rms]))
        names = [Path(log.name).stem for log in logs]
        for name, row in zip([*names, "median"], [*rows, np.median(rows, axis=0)], strict=True):
            print("{:22}{:8.2f}{:10.2f}{:10.2f}{:8.1f}".format(name, *row))


if __name__ == "__main__":
    main()
