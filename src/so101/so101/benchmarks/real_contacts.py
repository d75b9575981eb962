"""What the watchdog's contact detector flags in recordings.

python -m so101.benchmarks.real_contacts [--profile PROFILE] LOG...
"""

from pathlib import Path

import typer

from so101_description.servo.profile import Profile, stock_profile
from so101_description.servo.profile_file import load_profile
from so101_estimation.estimator.offline import estimates
from so101_estimation.identification.replay import profile_for_log
from so101_estimation.logs import Log, read_log
from so101_estimation.watchdog import WatchdogLimits
from so101_estimation.watchdog.contact import ContactDetector

SAME_CONTACT = 2.0  # [s] flags closer than this are one event


def flagged(log: Log, profile: Profile) -> list[tuple[float, str]]:
    """When [s] each contact began, and at which joint."""
    detector = ContactDetector(WatchdogLimits.for_profile(profile).contact_gap)
    events, last = [], -SAME_CONTACT
    for estimate in estimates(log, profile):
        if touch := detector.update(estimate):
            if estimate.time - last >= SAME_CONTACT:
                events.append((estimate.time, touch.joint))
            last = estimate.time
    return events


def main(logs: list[Path], profile: Path | None = None) -> None:
    arm = load_profile(profile) if profile else stock_profile()
    for path in logs:
        log = read_log(path)
        events = flagged(log, profile_for_log(arm, log))
        listed = ", ".join(f"{time:.1f} s {joint}" for time, joint in events)
        print(f"{path.parent.name}/{path.name} ({log.duration:.0f} s): {len(events)}  {listed}")


if __name__ == "__main__":
    typer.run(main)
