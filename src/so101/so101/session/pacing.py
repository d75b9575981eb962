"""The loop's beat, on a port's clock."""

from so101_description.errors import So101Error
from so101_hardware.feetech.port import Port

SLOWEST_RATE, FASTEST_RATE = 10.0, 500.0  # [Hz] the guard's time-out; what the wire can carry


def period_of(rate: float) -> float:
    """The period [s] of a loop rate [Hz] that the bus and the guard can work at."""
    if not SLOWEST_RATE <= rate <= FASTEST_RATE:
        raise So101Error(
            f"a loop rate of {rate:g} Hz is out of range; "
            f"give a --rate from {SLOWEST_RATE:g} to {FASTEST_RATE:g}"
        )
    return 1.0 / rate


class Pacer:
    """A cycle that ends after the next was due is an overrun. Missed beats are not made up."""

    def __init__(self, port: Port, period: float) -> None:
        self._port, self.period = port, period
        self._due = port.now()

    def resume(self) -> float:
        """Start again after a pause, which is no overrun. Returns when the next cycle is due."""
        self._due = max(self._due, self._port.now())
        return self._due

    def align(self, beat: float) -> None:
        """Shift the next cycles, so that one falls on the time `beat`."""
        self._due += (beat - self._due) % self.period

    def wait(self) -> bool:
        """Sleep until the next cycle is due. Returns whether the last one overran."""
        late = self._port.now() - self._due
        self._port.sleep_until(self._due)
        overran = late > 0.1 * self.period  # within this, the beat is kept
        self._due += self.period + (late if overran else 0.0)
        return overran
