"""The STS3215's control table, after Feetech's STS memory table V3.6."""

from typing import NamedTuple

from so101_hardware.feetech.protocol import from_sign_magnitude, to_sign_magnitude

STS3215 = 777  # the model number of every voltage and gear variant
TICKS_PER_TURN = 4096
TABLE_SIZE = 87
FULL_DUTY = 1000  # loads and torque limits count in 0.1 %
DUTY_PER_TICK = 0.25  # [0.1 %] per tick of gap and count of P, in a re-creation of the firmware
MULTI_TURN_FEEDBACK = 0x10  # a bit of PHASE: the reading shows the turns that the servo counts
POSITION_MODE, SPEED_MODE = 0, 1


class Register(NamedTuple):
    address: int
    size: int = 1
    sign_bit: int | None = None

    @property
    def span(self) -> slice:
        """Where the register lies in an image of the whole table."""
        return slice(self.address, self.address + self.size)

    def encode(self, value: int) -> bytes:
        word = int(value) if self.sign_bit is None else to_sign_magnitude(int(value), self.sign_bit)
        return word.to_bytes(self.size, "little")

    def decode(self, data: bytes | bytearray) -> int:
        word = int.from_bytes(data, "little")
        return word if self.sign_bit is None else from_sign_magnitude(word, self.sign_bit)

    def of(self, table: bytes | bytearray) -> int:
        """The register's value in an image of the whole table."""
        return self.decode(table[self.span])


def is_eeprom(address: int) -> bool:
    """Whether a write is stored, and wears the memory, while LOCK is 0."""
    return address < 40 or address >= 80


def is_read_only(address: int) -> bool:
    return address <= 4 or 56 <= address <= 70


FIRMWARE_MAJOR = Register(0)
FIRMWARE_MINOR = Register(1)
MODEL_NUMBER = Register(3, 2)
ID = Register(5)
BAUD_RATE = Register(6)  # an index into protocol.BAUD_RATES
RETURN_DELAY = Register(7)  # [2 µs]
RESPONSE_LEVEL = Register(8)  # 1: acknowledge writes
MIN_POSITION = Register(9, 2)  # [tick]
MAX_POSITION = Register(11, 2)
MAX_TEMPERATURE = Register(13)  # [°C]
MAX_VOLTAGE = Register(14)  # [0.1 V] of the alarm; it does not tell the servo's type
MIN_VOLTAGE = Register(15)
MAX_TORQUE = Register(16, 2)  # [0.1 %] copied to TORQUE_LIMIT at power-up
PHASE = Register(18)
UNLOADING_CONDITION = Register(19)  # the alarms that cut the output
LED_ALARM_CONDITION = Register(20)
P_GAIN = Register(21)
D_GAIN = Register(22)
I_GAIN = Register(23)
MIN_STARTUP_FORCE = Register(24, 2)  # [0.1 %]
CW_DEAD_ZONE = Register(26)  # [tick]
CCW_DEAD_ZONE = Register(27)
PROTECTION_CURRENT = Register(28, 2)  # [6.5 mA]
ANGULAR_RESOLUTION = Register(30)
HOMING_OFFSET = Register(31, 2, sign_bit=11)  # [tick] position = (encoder - offset) mod 4096
OPERATING_MODE = Register(33)
PROTECTIVE_TORQUE = Register(34)  # [%] the output once overload protection has tripped
PROTECTION_TIME = Register(35)  # [10 ms]
OVERLOAD_TORQUE = Register(36)  # [%] more duty than this for PROTECTION_TIME trips it
VELOCITY_P_GAIN = Register(37)
OVER_CURRENT_TIME = Register(38)  # [10 ms]
VELOCITY_I_GAIN = Register(39)

TORQUE_ENABLE = Register(40)
ACCELERATION = Register(41)  # [100 ticks/s²]
GOAL_POSITION = Register(42, 2, sign_bit=15)  # [tick] writing it turns the torque on
GOAL_TIME = Register(44, 2, sign_bit=10)
GOAL_VELOCITY = Register(46, 2, sign_bit=15)  # [tick/s] a speed cap in position mode; 0: none
TORQUE_LIMIT = Register(48, 2)  # [0.1 %]
LOCK = Register(55)  # 1: EEPROM writes take effect but are not stored
PRESENT_POSITION = Register(56, 2, sign_bit=15)  # [tick]
PRESENT_VELOCITY = Register(58, 2, sign_bit=15)  # [tick/s]
PRESENT_LOAD = Register(60, 2, sign_bit=10)  # [0.1 %] drive duty; reports differ on its sign
PRESENT_VOLTAGE = Register(62)  # [0.1 V]
PRESENT_TEMPERATURE = Register(63)  # [°C]
STAGED_WRITE = Register(64)
STATUS = Register(65)  # protocol.ServoAlarm
MOVING = Register(66)
PRESENT_CURRENT = Register(69, 2, sign_bit=15)  # [6.5 mA]

# The table has nothing at 71 to 79. There a virtual servo says what it is, through any port.
SIMULATOR_MARK, SIMULATED = Register(72, 7), int.from_bytes(b"virtual", "little")

MAX_ACCELERATION = Register(85)  # [100 ticks/s²] applies at the next write to ACCELERATION
ACCELERATION_MULTIPLIER = Register(86)
