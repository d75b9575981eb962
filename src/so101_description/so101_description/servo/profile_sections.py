"""A profile's sections: ours are checked, and a user's own is told apart from a slip of the pen.

A setting that is misspelt, or wrongly indented, looks like a section of the user's own, and would
be dropped. It is refused if its name and its content both resemble a setting's. If only the
content does, it loads with a warning.
"""

import difflib
import logging
import re
from collections.abc import Collection, Mapping
from typing import Any

from so101_description.robot import JOINT_NAMES
from so101_description.servo.profile import PARAMETER_NAMES, ProfileError

# The highest plausible value of each limit, which catches millimetres, degrees and milliseconds.
WATCHDOG_LIMITS = {
    "contact_gap": (1.0, "radians"),
    "table_overlap": (0.5, "metres"),
    "overlap": (0.2, "metres"),
    "following_error": (3.2, "radians"),
    "tool_speed": (10.0, "m/s"),
    "workspace_lower": (2.0, "metres"),
    "workspace_upper": (2.0, "metres"),
    "stop_distance": (5.0, "metres"),
    "free_distance": (10.0, "metres"),
    "distance_timeout": (10.0, "seconds"),
}
CAMERA_KEYS = ("mount", "position", "quaternion_xyzw", "zero_correction", "intrinsics")
SECTION_KEYS: dict[str, Collection[str] | None] = {  # None: the names are of laws, or of cameras
    "watchdog": WATCHDOG_LIMITS,
    "tool_point": ("position",),
    "fit": ("models", "scale", "goal_offset", "ramps"),
    "residual": JOINT_NAMES,
    "gains": None,
    "cameras": None,
}
JOINT_KEYS = (*PARAMETER_NAMES, "zero_correction", "zero_source", "uncertainty", "not_excited")
SCALARS = ("payload", "voltage", "voltage_known", "virtual")  # which may be absent, or given twice
_UNIT = r"_(k?g|grams|mass|weight|v|volts|[cm]?m|deg|rad)$"

logger = logging.getLogger(__name__)


def near_miss(key: object, names: Collection[str]) -> str | None:
    """The name that `key` is, but for case, separators, a unit or a slip of a letter or two."""
    typed = re.sub(_UNIT, "", re.sub(r"[\s.-]+", "_", str(key).strip().lower()))
    return next(iter(difflib.get_close_matches(typed, names, n=1, cutoff=0.8)), None)


def check_keys(table: Any, label: str, allowed: Collection[str]) -> dict[str, Any]:
    """`table`, once it is known to be a mapping with no other keys."""
    if not isinstance(table, dict):
        raise ProfileError(f"`{label}` is missing, or is not a table of indented names and values")
    for key in table:
        if key not in allowed:
            advice = f"it takes {', '.join(allowed)}"
            if meant := near_miss(key, allowed):
                advice = f"did you mean `{meant}`?"
            elif key in (*SECTION_KEYS, *SCALARS):
                advice = "remove the indentation before it"
            raise ProfileError(f"`{label}` has the unknown name `{key}` ({advice})")
    return table


def check_sections(sections: Mapping[Any, Any]) -> None:
    """Check all that lies at a profile's top level beside its core.

    Raises:
        ProfileError: a setting would be dropped, or is in the wrong unit.
    """
    for key, value in sections.items():
        if key not in SECTION_KEYS:
            _check_own(key, value, sections)
    for name, keys in SECTION_KEYS.items():
        if keys and sections.get(name) is not None:
            check_keys(sections[name], name, keys)
    for name, camera in _tables_in(sections, "cameras").items():
        check_keys(camera, f"cameras.{name}", CAMERA_KEYS)
    _tables_in(sections, "gains")
    watchdog_in(sections)


def watchdog_in(sections: Mapping[str, Any]) -> dict[str, Any]:
    """The watchdog's limits that a profile sets, as numbers and triples of plausible size."""
    limits: dict[str, Any] = {}
    for name, value in check_keys(
        _or_empty(sections, "watchdog"), "watchdog", WATCHDOG_LIMITS
    ).items():
        (most, unit), is_corner = WATCHDOG_LIMITS[name], name.startswith("workspace")
        values = value if isinstance(value, list | tuple) else [value]
        if len(values) != (3 if is_corner else 1) or not all(map(_is_number, values)):
            form = "[x, y, z]" if is_corner else "a plain number"
            raise ProfileError(f"`watchdog.{name}` is `{value}`; give {form}, in {unit}")
        numbers = tuple(map(float, values))
        if not all(abs(number) <= most for number in numbers):
            raise ProfileError(
                f"`watchdog.{name}` is {value}, which is unlikely; it is in {unit}, up to {most:g}"
            )
        limits[name] = numbers if is_corner else numbers[0]
    return limits


def gains_in(
    sections: Mapping[str, Any], laws: Collection[str], law: str, gains: Collection[str]
) -> dict[str, float]:
    """The gains that a profile sets for one of `laws`, whose gains have the names `gains`."""
    tables = check_keys(_tables_in(sections, "gains"), "gains", laws)
    for key, value in sections.items():
        is_law = key in laws and isinstance(value, dict) and all(map(_is_number, value.values()))
        if is_law or (key in gains and law in tables and _is_number(value)):
            raise ProfileError(
                _unindented(f"the profile's `{key}`", f"gains.{law}" if key in gains else "gains")
            )
    table = check_keys(tables.get(law, {}), f"gains.{law}", gains)
    for name, value in table.items():
        if not _is_number(value) and not isinstance(value, bool):
            raise ProfileError(f"the profile's `gains.{law}.{name}` is `{value}`, not a number")
    return {name: float(value) for name, value in table.items()}


def _check_own(key: Any, value: Any, sections: Mapping[Any, Any]) -> None:
    """Refuse a top-level key that is not ours, if it was meant to be."""
    meant = near_miss(key, (*SECTION_KEYS, *SCALARS))
    if meant and (str(key).lower() == meant or _resembles(meant, value)):
        raise ProfileError(
            f"`{key}` would be ignored; write `{meant}`, or give a section of your own a name "
            "less like that"
        )
    inner = value if isinstance(value, dict) else {}
    is_setting = _is_number(value) or isinstance(value, list) or value is None
    homes = {
        "watchdog": near_miss(key, WATCHDOG_LIMITS)
        and (is_setting or (key in WATCHDOG_LIMITS and not inner)),
        "joints": key in JOINT_NAMES and set(inner) & set(JOINT_KEYS),
        "a joint": (key in JOINT_KEYS and _is_number(value)) or key == "zero_source",
        "cameras": "quaternion_xyzw" in inner and "mount" in inner,
        "tool_point": key == "position" and sections.get("tool_point", {}) is None,
        "gains": inner and sections.get("gains", {}) is None,
    }
    if home := next((home for home, belongs in homes.items() if belongs), None):
        raise ProfileError(_unindented(f"`{key}`", home))
    if hidden := [name for name in inner if name in ("watchdog", "gains", *WATCHDOG_LIMITS)]:
        logger.warning(
            "The profile's `%s` is taken as a section of your own, so its `%s` has no effect.",
            key,
            hidden[0],
        )


def _resembles(name: str, value: Any) -> bool:
    """Whether `value` could be meant for our key `name`."""
    if name in SCALARS:  # with or without a unit
        return isinstance(value, bool) or bool(re.match(r"-?\.?\d", str(value)))
    if name == "watchdog":
        return True
    if not isinstance(value, dict):
        return name == "tool_point" and isinstance(value, list)
    if (keys := SECTION_KEYS[name]) is not None:
        return any(key in keys for key in value)
    tables = [table for table in value.values() if isinstance(table, dict)]
    if name == "cameras":
        return any("mount" in table and "position" in table for table in tables)
    return any(all(map(_is_number, table.values())) for table in tables)


def _tables_in(sections: Mapping[str, Any], name: str) -> dict[Any, dict[Any, Any]]:
    """A section that holds a table for each law, or for each camera."""
    section = _or_empty(sections, name)
    if not isinstance(section, dict):
        raise ProfileError(f"`{name}` is not a table of indented names and values")
    for key, table in section.items():
        if key in SECTION_KEYS:
            raise ProfileError(f"`{key}` lies inside `{name}`; remove the indentation before it")
        if not isinstance(table, dict):
            raise ProfileError(f"`{name}.{key}` has no names and values indented under it")
    return section


def _or_empty(sections: Mapping[str, Any], name: str) -> Any:
    return {} if sections.get(name) is None else sections[name]


def _unindented(what: str, home: str) -> str:
    place = home if " " in home else f"`{home}`"
    return f"{what} stands at the top level, where it would be ignored; indent it under {place}"


def _is_number(value: Any) -> bool:
    """YAML 1.1 reads 1e-3 as text."""
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", str(value), re.I))
