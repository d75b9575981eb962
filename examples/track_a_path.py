"""Follow a path that is known in advance, with LeRobot's control and with ours.

python examples/track_a_path.py [PORT [CALIBRATION [PROFILE]]]; without a port, the virtual arm.
"""

import sys

import numpy as np

import so101

time = np.linspace(0.0, 4.0, 201)
swing = np.sin(np.pi * time / 4.0) ** 2 * np.sin(np.pi * time)  # starts and ends at rest
rows = np.array([0.0, -0.4, -0.2, 0.4, 0.0, 0.4]) + np.outer(swing, [0.4, 0.2, -0.2, 0.3, 0.5, 0.2])

for controller in ("direct", "pd"):
    with so101.connect(*sys.argv[1:], controller=controller) as arm:
        tracked = arm.track((time, rows))
    print(f"{controller}: {tracked.rms_mrad:.1f} mrad RMS over {tracked.log.duration:.1f} s")
