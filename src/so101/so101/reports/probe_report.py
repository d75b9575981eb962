"""The page of `so101 probe`."""

from collections.abc import Mapping, Sequence

from so101.reports.page import Report
from so101.reports.plots import COLOURS, INK, new_figure
from so101.tasks.probe import Probe
from so101_description.robot import JOINT_NAMES

LABELS = {
    "load_nm": "gravity's load [N m]",
    "sag_mrad": "sag [mrad]",
    "friction_band_mrad": "friction band [mrad]",
    "stiffness": "stiffness [N m/rad]",
    "delay_ms": "first motion [ms]",
    "rise_ms": "rise, 10 to 90 % [ms]",
    "overshoot_mrad": "overshoot [mrad]",
    "ripple_mrad": "ripple at rest [mrad]",
}


def figures_of(probe: Probe) -> dict[str, float | None]:
    """The keys of LABELS. Times are the mean of the two steps, and the rest their worse."""
    up, down = probe.up, probe.down

    def mean_ms(first: float | None, second: float | None) -> float | None:
        return None if first is None or second is None else 500 * (first + second)

    return {
        "load_nm": probe.load,
        "sag_mrad": 1000 * probe.sag,
        "friction_band_mrad": 1000 * probe.friction_band,
        "stiffness": probe.stiffness,
        "delay_ms": mean_ms(up.delay, down.delay),
        "rise_ms": mean_ms(up.rise, down.rise),
        "overshoot_mrad": 1000 * max(up.overshoot, down.overshoot),
        "ripple_mrad": 1000 * max(up.ripple, down.ripple),
    }


def table_of(probes: Sequence[Probe]) -> list[list[str]]:
    """A header and a row for each of LABELS."""
    columns = [figures_of(probe) for probe in probes]

    def cell(of: Mapping[str, float | None], key: str) -> str:
        return "-" if of[key] is None else f"{of[key]:z.{2 if key == 'load_nm' else 1}f}"

    rows = [[label, *(cell(of, key) for of in columns)] for key, label in LABELS.items()]
    return [["", *map(_name, probes)], *rows]


def probe_report(joint: int, step: float, probes: Sequence[Probe], port: str | None) -> Report:
    where = f"through {port}" if port else "on the virtual arm"
    lead = f"Steps of {step:g} rad {where}, ramp off."
    report = Report(f"Probe of {JOINT_NAMES[joint]}", lead, virtual=not port)
    header, *rows = table_of(probes)
    report.table(header, rows)
    report.text(
        "Sag is the gap midway between the rests that the joint comes to from either side, and the "
        "friction band is the distance between them. Stiffness needs a load from gravity and no I."
    )
    steps, (up, down) = new_figure(1, 2, 2.8, sharey=True)
    gaps, (whole,) = new_figure(1, 1, 2.6)
    for probe, colour in zip(probes, COLOURS, strict=False):
        for axis, response in ((up, probe.up), (down, probe.down)):
            axis.plot(response.time, 1000 * response.travel, color=colour, label=_name(probe))
        gap = (probe.log.column("goal") - probe.log.column("position"))[:, joint]
        whole.plot(probe.log.time, 1000 * gap, color=colour, label=_name(probe))
    for axis, title in ((up, "Step to a larger angle"), (down, "Step to a smaller angle")):
        axis.axhline(1000 * step, color=INK, lw=0.7, ls="--", label="the goal's step")
        axis.set(title=title, xlabel="time [s]", xlim=(0.0, 0.8))
    up.set(ylabel="travel [mrad]")
    down.legend(loc="lower right")
    whole.set(title="Goal less position", xlabel="time [s]", ylabel="mrad")
    whole.legend(ncols=3, loc="lower right", bbox_to_anchor=(1.0, 1.0))
    report.figure(steps, "Each step continues the direction in which the joint came to rest.")
    report.figure(gaps, "The whole run. The flat stretches are the rests; the spikes, the steps.")
    return report


def _name(probe: Probe) -> str:
    return f"P {probe.settings.p}, I {probe.settings.i}, D {probe.settings.d}"
