"""Following one path again and again, and learning from each run."""

from collections.abc import Iterator

from so101.session.loop import Session
from so101.tasks.scoring import score_log
from so101_controllers.targets.repetition import Repetition
from so101_controllers.targets.sampled import SampledTarget


def repeat(
    session: Session, asked: SampledTarget, repeats: int
) -> Iterator[tuple[SampledTarget, float]]:
    """A plain run, then `repeats` corrected ones. Yields each run's path and RMS error [mrad]."""
    learner, path = Repetition(asked, session.arm.limits), asked
    for _ in range(repeats + 1):
        run = session.track(path, asked.unsmoothed)
        log = run.log
        yield path, score_log(log).rms_mrad
        learner.learn(log.time + run.first_row_at, log.column("target") - log.column("position"))
        path = learner.path
