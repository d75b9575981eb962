"""Profiles as YAML files."""

import logging
import math
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from so101_description.files import (
    FileKind,
    check_output,
    keep_copy,
    read_yaml,
    replacing,
    typed_entries,
)
from so101_description.robot import JOINT_NAMES, MODELS, SO101, Vector
from so101_description.servo.profile import (
    PARAMETER_NAMES,
    ZERO_SOURCES,
    JointParameters,
    Profile,
    ProfileError,
    ServoSettings,
    stock_profile,
)
from so101_description.servo.profile_sections import JOINT_KEYS, check_keys, check_sections
from so101_description.yaml_text import dump_yaml, parse_yaml

FORMAT = 1
MAX_BYTES = 2_000_000

# Wide enough for any STS3215 at any P, narrow enough to catch a value in the wrong unit.
RANGES = {
    "stiffness": (0.1, 500.0, "N m/rad"),
    "damping": (0.001, 20.0, "N m s/rad"),
    "inertia": (1e-5, 1.0, "kg m²"),
    "dead_time": (0.0, 0.25, "s"),
    "dead_band": (0.0, 0.1, "rad"),
    "friction": (0.0, 5.0, "N m"),
    "load_friction": (0.0, 0.9, "of the drive torque"),
    "stribeck": (0.0, 5.0, "N m"),
    "stribeck_speed": (1e-4, 10.0, "rad/s"),
    "torque_limit": (0.05, 50.0, "N m"),
    "kick": (0.0, 1.0, "s"),
    "startup": (0.0, 0.2, "rad"),
    "play": (0.0, 0.1, "rad"),
    "gear_compliance": (0.0, 0.1, "rad/N m"),
    "cogging": (0.0, 0.5, "N m"),
    "zero_correction": (-0.6, 0.6, "rad"),
    "voltage": (3.0, 16.0, "V"),
    "payload": (0.0, 2.0, "kg"),
}
# What loads, but with a warning, because few arms have more. Chosen.
LIKELY_PAYLOAD = 0.5  # [kg]
LIKELY_ZERO_CORRECTION = 0.35  # [rad]
_CORE_KEYS = (
    "format",
    "virtual",
    "robot_model",
    "source",
    "settings",
    "voltage",
    "voltage_known",
    "payload",
    "joints",
)
_OPTIONAL = ("startup", "play", "gear_compliance", "cogging")  # written only where they are not 0
_DEFAULTS = dict.fromkeys(("kick", *_OPTIONAL), 0.0)
_MEASURED = (*PARAMETER_NAMES, "zero_correction")

logger = logging.getLogger(__name__)


def load_profile(path: Path | str) -> Profile:
    """Read and check a profile.

    Raises:
        ProfileError: the file is missing, is not a profile, or holds an impossible value.
    """
    path = Path(path)
    if not path.is_file():
        raise ProfileError(f"there is no profile {path}; `so101 identify --out FILE` makes one")
    try:
        profile = from_document(read_yaml(path, MAX_BYTES))
    except (yaml.YAMLError, ProfileError) as error:
        cause = " ".join(str(error).split())
        raise ProfileError(
            f"cannot use the profile {path}: {cause}. Correct it, or use another file"
        ) from None
    if profile.payload > LIKELY_PAYLOAD:
        logger.warning("%s: a payload of %g kg is more than this arm lifts.", path, profile.payload)
    for name, zero in zip(JOINT_NAMES, profile.zero_correction, strict=True):
        if abs(zero) > LIKELY_ZERO_CORRECTION:
            message = "%s: %s.zero_correction is in radians, and %g is an unlikely %.0f°."
            logger.warning(message, path, name, zero, math.degrees(zero))
    return profile


def profile_or_stock(path: Path | str | None, model: str | None, voltage: float = 7.4) -> Profile:
    """The profile in a file, or else the stock one for a supply [V], as that of `model`."""
    return load_profile(path).as_model(model) if path else stock_profile(voltage, model)


def save_profile(path: Path | str, profile: Profile) -> Path | None:
    """Write a profile atomically. A file that it replaces is kept, at the path returned.

    Raises:
        ProfileError: a value is impossible, or the profile is virtual and the file is not.
    """
    path, document = Path(path), to_document(profile)
    _keep_real(path, profile.virtual)
    text = _text_of(document, path)
    from_document(parse_yaml(text.encode()))  # never write what could not be read back
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
        backup = keep_copy(path)
    return backup


def check_profile_output(
    path: Path | str, virtual: bool, inputs: Iterable[Path | None] = ()
) -> None:
    """Before the work: refuse a place where a profile, `virtual` or not, may not be saved."""
    check_output(path, FileKind.PROFILE, inputs)
    _keep_real(Path(path), virtual)


def earlier_profile(profile: Path | None, out: Path, virtual: bool) -> Profile | None:
    """What carries over into a new fit for `out`: `profile`, and the sections that `out` has.

    Call it before the work, since it refuses an `out` that may not be replaced.
    """
    check_profile_output(out, virtual)
    replaced = load_profile(out) if out.exists() and out.stat().st_size else None
    base = load_profile(profile) if profile else replaced
    if base is None or replaced is None:
        return base
    return replace(base, sections={**replaced.sections, **base.sections})


def _keep_real(path: Path, virtual: bool) -> None:
    if not (virtual and path.exists() and path.stat().st_size):
        return
    if typed_entries(path, MAX_BYTES).get("virtual", (False, ""))[0] is not True:
        raise ProfileError(
            f"this result comes from the virtual arm, and {path} is not marked `virtual: true`, so "
            "it is taken for a real arm's and is kept; give another file, or measure the real arm"
        )


def _text_of(document: dict[str, Any], path: Path) -> str:
    """The file's text. A section that is unchanged stays as it was typed, with its comments."""
    typed, parts = typed_entries(path, MAX_BYTES), []
    for key, value in document.items():
        if key not in _CORE_KEYS and key in typed and typed[key][0] == value:
            parts.append(typed[key][1])
        else:
            parts.append(dump_yaml({key: value}))
    return "".join(parts)


def to_document(profile: Profile) -> dict[str, Any]:
    def joint(index: int) -> dict[str, Any]:
        values = {name: getattr(profile.joints, name)[index] for name in PARAMETER_NAMES}
        values = {name: value for name, value in values.items() if value or name not in _OPTIONAL}
        values["zero_correction"] = profile.zero_correction[index]
        entry: dict[str, Any] = {name: float(f"{value:.7g}") for name, value in values.items()}
        entry["zero_source"] = profile.zero_source[index]
        sigmas = {name: sigma[index] for name, sigma in profile.uncertainty.items()}
        if known := {name: float(f"{s:.3g}") for name, s in sigmas.items() if math.isfinite(s)}:
            entry["uncertainty"] = known
        if unseen := [name for name, mask in profile.not_excited.items() if mask[index]]:
            entry["not_excited"] = unseen
        return entry

    return {
        "format": FORMAT,
        **({"virtual": True} if profile.virtual else {}),
        **({} if profile.spec.model == SO101.model else {"robot_model": profile.spec.model}),
        "source": profile.source,
        "settings": {name: int(value) for name, value in asdict(profile.settings).items()},
        "voltage": round(float(profile.voltage), 3),
        "voltage_known": bool(profile.voltage_known),
        "payload": round(float(profile.payload), 6),
        "joints": {name: joint(index) for index, name in enumerate(JOINT_NAMES)},
        **profile.sections,
    }


def from_document(document: Any) -> Profile:
    if not isinstance(document, dict) or "format" not in document:
        raise ProfileError("it has no `format` number, so it is not a profile")
    if str(document["format"]) not in (f"{FORMAT}", f"{FORMAT}.0"):
        raise ProfileError(f"its format is {document['format']}, and this version reads {FORMAT}")
    sections = {key: value for key, value in document.items() if key not in _CORE_KEYS}
    check_sections(sections)
    listed = check_keys(document.get("joints"), "joints", JOINT_NAMES)
    joints = {name: check_keys(listed.get(name), name, JOINT_KEYS) for name in JOINT_NAMES}
    sigmas = {
        name: check_keys(joint.get("uncertainty", {}), f"{name}.uncertainty", _MEASURED)
        for name, joint in joints.items()
    }
    unseen = [_names(joint.get("not_excited", []), name) for name, joint in joints.items()]

    def column(key: str, default: float | None = None) -> Vector:
        values = ((joint.get(key, default), f"{name}.{key}") for name, joint in joints.items())
        return np.array([_number(value, label, *RANGES[key]) for value, label in values])

    def sigma(key: str) -> Vector:
        return np.array(
            [
                _number(of[key], f"{name}.uncertainty.{key}", 0.0, 1e3) if key in of else math.nan
                for name, of in sigmas.items()
            ]
        )

    return Profile(
        JointParameters(**{key: column(key, _DEFAULTS.get(key)) for key in PARAMETER_NAMES}),
        settings=_settings(document.get("settings")),
        voltage=_number(document.get("voltage"), "voltage", *RANGES["voltage"]),
        source=_choice(document.get("source", "fitted"), "source", ("stock", "fitted")),
        payload=_number(document.get("payload", 0.0), "payload", *RANGES["payload"]),
        zero_correction=column("zero_correction", 0.0),
        zero_source=tuple(
            _choice(joint.get("zero_source", "none"), f"{name}.zero_source", ZERO_SOURCES)
            for name, joint in joints.items()
        ),
        uncertainty={k: sigma(k) for k in _MEASURED if any(k in of for of in sigmas.values())},
        not_excited={
            key: np.array([key in names for names in unseen])
            for key in _MEASURED
            if any(key in names for names in unseen)
        },
        voltage_known=_choice(document.get("voltage_known", True), "voltage_known", (True, False)),
        sections=sections,
        virtual=_choice(document.get("virtual", False), "virtual", (True, False)),
        spec=MODELS[_choice(document.get("robot_model", SO101.model), "robot_model", (*MODELS,))],
    )


def _settings(value: Any) -> ServoSettings:
    lowest = {"p": 1, "i": 0, "d": 0, "acceleration": 0}
    given = check_keys(value, "settings", lowest)
    numbers = {k: _number(given.get(k), f"settings.{k}", low, 254) for k, low in lowest.items()}
    if not all(number.is_integer() for number in numbers.values()):
        raise ProfileError("`settings` are register values, so they must be whole numbers")
    return ServoSettings(**{name: int(number) for name, number in numbers.items()})


def _names(value: Any, joint: str) -> list[str]:
    if not isinstance(value, list):
        raise ProfileError(f"`{joint}.not_excited` is not a list of parameter names")
    return [_choice(name, f"a name in `{joint}.not_excited`", _MEASURED) for name in value]


def _choice(value: Any, label: str, choices: tuple[Any, ...]) -> Any:
    value = value.strip().lower() if isinstance(value, str) else value
    if value not in choices:
        raise ProfileError(f"{label} is `{value}`, not one of {', '.join(map(str, choices))}")
    return value


def _number(value: Any, label: str, low: float, high: float, unit: str = "") -> float:
    if value is None:
        raise ProfileError(f"`{label}` is missing")
    try:
        number = float(str(value))  # it may be in quotes
    except ValueError:
        raise ProfileError(f"`{label}` is `{value}`, not a number such as 0.5") from None
    if not low <= number <= high:
        raise ProfileError(f"`{label}` is {value}, outside {low:g} to {high:g} {unit}".rstrip())
    return number
