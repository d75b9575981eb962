"""What can go wrong on the wire."""

from dataclasses import dataclass

from so101_description.errors import So101Error


class SimulationError(So101Error):
    """A virtual arm, scene or fault that cannot be built as asked."""


def require_within(name: str, value: float, low: float, high: float, unit: str = "") -> None:
    """Refuse a value outside low..high, or NaN."""
    if not low <= value <= high:
        unit = f" {unit}" if unit else ""
        raise SimulationError(f"{name} is {value:g}{unit}; give {low:g} to {high:g}{unit}")


@dataclass(frozen=True)
class Faults:
    """Random faults of the bus, as chances per packet. Assign `arm.faults` to change them."""

    lost: float = 0.0  # a reply never arrives
    corrupt: float = 0.0  # a reply has a bit flipped, a byte missing or a byte too many
    late: float = 0.0  # a reply, and whatever follows it, arrives `late_by` late
    late_by: float = 0.02  # [s]
    lost_requests: float = 0.0  # no servo hears a request
    usb_latency: float = 0.0  # [s] added to every answer; an FTDI adapter's default is 0.016

    def __post_init__(self) -> None:
        for name in ("lost", "corrupt", "late", "lost_requests"):
            require_within(f"the chance `{name}`", getattr(self, name), 0.0, 1.0)
        require_within("the delay of late replies", self.late_by, 0.0, 10.0, "s")
        require_within("the USB latency", self.usb_latency, 0.0, 1.0, "s")
