"""Following one path again and again, and learning from each run."""

from collections.abc import Callable, Iterator

from so101.session.loop import Session
from so101.session.output import say
from so101.tasks.results import Learned
from so101.tasks.scoring import score_log
from so101_controllers.targets.repetition import Repetition
from so101_controllers.targets.sampled import SampledTarget
from so101_description.errors import So101Error

MOST_REPEATS = 50


def learn_path(
    session: Session,
    asked: SampledTarget,
    repeats: int = 5,
    on_run: Callable[[Learned], None] = lambda _: None,
) -> Learned:
    """`repeat`, and keep the best path. `on_run` gets the result so far, so a stop loses none."""
    if not asked.duration:
        raise So101Error("that is one pose, not a path; give two rows or more")
    if not 1 <= repeats <= MOST_REPEATS:
        raise So101Error(f"cannot repeat a path {repeats} times; give 1 to {MOST_REPEATS}")
    best, errors = asked, list[float]()
    for followed, error in repeat(session, asked, repeats):
        say(f"Run {len(errors)} of {repeats}: {error:.2f} mrad RMS")
        errors = [*errors, error]
        best = followed if error == min(errors) else best
        on_run(learned := Learned(best.time, best.position, errors))
    return learned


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
