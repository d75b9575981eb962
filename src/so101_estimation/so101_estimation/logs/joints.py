"""Which of a file's columns hold which joints of one arm."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from so101_description.robot import GRIPPER, JOINT_COUNT, JOINT_NAMES
from so101_estimation.logs.headings import SKIP, Heading, columns_option
from so101_estimation.logs.log import LogError
from so101_estimation.logs.names import QPOS, Meaning, is_whole_arm, joints_of, meaning_of

ACTION = re.compile(r"(?<![a-z])actions?(?![a-z])")

logger = logging.getLogger(__name__)


def find_joints(
    headings: Sequence[Heading], side: str | None, place: str, any_prefix: bool = False
) -> dict[int, Meaning]:
    """By column, the joint and role of those that are read. No two have the same of both.

    With `any_prefix`, for formats that say elsewhere what a column's role is, the joints may
    share a prefix of the owner's own.
    """
    groups: dict[tuple[object, ...], dict[int, Meaning]] = defaultdict(dict)
    for column, heading in enumerate(headings):
        if (found := meaning_of(heading.name)) and not found.suffix:
            groups[found.role, found.side, found.prefix, QPOS in found.words][column] = found
    joints = {c: m for group in groups.values() for c, m in _settled(group, headings).items()}
    joints = _on_one_side(joints, side, place)
    joints = {c: m for c, m in joints.items() if m.plain} | (
        _with_one_prefix(joints, headings, place) if any_prefix else {}
    )
    if any(found.role in ("goal", "position") for found in joints.values()):
        # Beside those, a bare "jaw" or "1" could be anything.
        joints = {c: m for c, m in joints.items() if m.role or m.ours or headings[c].renamed}
    return _without_rivals(_without_tool_action(joints, headings), headings, place)


def tell_how_read(
    headings: Sequence[Heading], joints: Mapping[int, Meaning], unused: Sequence[str], name: str
) -> None:
    """Name each column that is taken for a joint of another name, and each that is left out."""
    taken: dict[str, str] = {}
    for column, found in joints.items():
        if not headings[column].renamed and not _is_spelt_out(headings[column], found):
            text = headings[column].text.removeprefix("action.")
            taken.setdefault(JOINT_NAMES[found.joint or 0], text)
    if taken:
        by_id = " in id order" if any(m.number is not None for m in joints.values()) else ""
        pairs = ", ".join(f"{text} as {joint}" for joint, text in taken.items())
        is_ours = all(joint in text for joint, text in taken.items())
        caution = "" if is_ours else " Their zeros and directions are taken to be LeRobot's."
        logger.warning("%s is read%s: %s.%s", name, by_id, pairs, caution)
    if unused:
        logger.warning("%s: left out %s.", name, ", ".join(once_each(unused)))


def is_passed_over(found: Meaning, headings: Sequence[Heading]) -> bool:
    """Whether it is of another arm than the one that `--columns` chose, by dropping a prefix."""
    for heading in (heading for heading in headings if heading.renamed):
        old, new = meaning_of(heading.written_name), meaning_of(heading.name)
        if not old or not new or old.plain or new.role not in ("", "target", old.role):
            continue
        if (old.joint, old.number, old.role) == (found.joint, found.number, found.role):
            return not found.plain
    return False


def _is_spelt_out(heading: Heading, found: Meaning) -> bool:
    """Whether it has the joint's own name, with nothing but a feature before and a role after."""
    return JOINT_NAMES[found.joint or 0] in heading.name.split(".")


def once_each(texts: Sequence[str]) -> list[str]:
    """A name that a dataset has in both its action and its state is given once, without them."""
    states = {text.removeprefix("observation.state.") for text in texts}
    both = {text.removeprefix("action.") for text in texts if text.startswith("action.")} & states
    short = (re.sub(r"^(action|observation\.state)\.", "", text) for text in texts)
    return list(dict.fromkeys(s if s in both else t for s, t in zip(short, texts, strict=True)))


def _settled(group: dict[int, Meaning], headings: Sequence[Heading]) -> dict[int, Meaning]:
    """Columns of one role and arm. Numbers and vague names count if they make up a whole arm."""
    is_arm, joints = is_whole_arm(group.values()), joints_of(group.values())
    group = {c: group[c]._replace(joint=joint) for c, joint in zip(group, joints, strict=True)}
    return {
        column: found
        for column, found in group.items()
        if found.joint in range(JOINT_COUNT)
        and (is_arm or not found.vague or headings[column].renamed)
    }


def _on_one_side(joints: dict[int, Meaning], side: str | None, place: str) -> dict[int, Meaning]:
    sides = {found.side for found in joints.values()}
    if side is None and sides == {"left", "right"}:
        raise LogError(f"{place} holds two arms; choose one with --side left or --side right")
    if side is not None and joints and side not in sides:
        raise LogError(f"{place} names no {side} arm; read it as one arm's, without --side")
    side = side or min(sides, default="")
    on_side = {found.role for found in joints.values() if found.side == side}
    return {
        column: found
        for column, found in joints.items()
        if found.side == side or (not found.side and found.role not in on_side)
    }


def _with_one_prefix(
    joints: dict[int, Meaning], headings: Sequence[Heading], place: str
) -> dict[int, Meaning]:
    """The columns of the roles that have no plain names."""
    plain = {found.role for found in joints.values() if found.plain}
    others = {
        column: found
        for column, found in joints.items()
        if found.role not in plain
        and not found.is_telemetry
        and not is_passed_over(meaning_of(headings[column].name) or found, headings)
    }
    for role in sorted({found.role for found in others.values()}):
        patterns = sorted({found.pattern for found in others.values() if found.role == role})
        if len(patterns) > 1:
            # Without its feature, the rule chooses the same arm in the action and the state.
            own = re.sub(r"^(action|observation(\.state)?)\.", "", patterns[0])
            raise LogError(
                f"{place} holds several arms, {' and '.join(patterns)}; choose one, as in "
                + columns_option(f"{own}={role if role and own == patterns[0] else '*'}")
            )
    return others


def _without_tool_action(
    joints: dict[int, Meaning], headings: Sequence[Heading]
) -> dict[int, Meaning]:
    """An action that moves the arm by other means than its joints has no angle for the gripper."""
    action = {column for column, heading in enumerate(headings) if ACTION.search(heading.name)}
    arm = {column for column, found in joints.items() if found.joint != GRIPPER}
    if any(joints[c].role == "goal" for c in arm) or not (arm or action - set(joints)):
        return joints
    return {c: found for c, found in joints.items() if c not in action or headings[c].renamed}


def _without_rivals(
    joints: dict[int, Meaning], headings: Sequence[Heading], place: str
) -> dict[int, Meaning]:
    """Where two columns hold the same, `--columns` decides, then our own spelling, then a state."""

    def rank(column: int) -> tuple[bool, bool, bool]:
        heading, found = headings[column], joints[column]
        return heading.renamed, _is_spelt_out(heading, found), QPOS not in found.words

    winners: dict[tuple[str, int | None], int] = {}
    for column in sorted(joints, key=rank, reverse=True):
        winner = winners.setdefault((joints[column].role or "target", joints[column].joint), column)
        if winner != column and rank(winner) == rank(column):
            raise twice(headings[winner], headings[column], place)
    return {column: joints[column] for column in sorted(winners.values())}


def twice(first: Heading, second: Heading, place: str) -> LogError:
    if first.name == second.name and not second.renamed:
        return LogError(
            f"{place}: {second.text} appears twice; delete one of them, or rename it in the file, "
            "as --columns cannot tell them apart"
        )
    return LogError(
        f"{place}: {first.text} and {second.text} hold the same; leave one out, as in "
        + columns_option(f"{second.text}={SKIP}")
    )
