"""Where each unknown lies in the estimator's state: one block per joint, and then the payload.

Torques are divided by the joint's stiffness, which makes them gaps [rad]: positions reveal only
those ratios.
"""

from so101_description.robot import JOINT_COUNT

# What moves: the link, the rotor's lead over it, and the state of the servo's derivative term.
POSITION, VELOCITY, TWIST, ROTOR_SPEED, FILTERED_GAP = range(5)
MOVING = 5
# Unexplained torque on the rotor and on the link, and the cogging's two phases.
DISTURBANCE, LINK_DISTURBANCE, COG_COSINE, COG_SINE = range(5, 9)
COMPLIANCE, DAMPING, INERTIA, FRICTION, LOAD_FRICTION, STRIBECK = range(9, 15)
DEAD_BAND, DEAD_TIME, KICK, STARTUP = range(15, 19)
PLAY, GEAR_COMPLIANCE, LINK_DRAG = range(19, 22)  # the second times the stiffness
BLOCK = 22
PAYLOAD = JOINT_COUNT * BLOCK  # [kg]
SIZE = PAYLOAD + 1

# Rows of `terms`, which holds per joint all that a prediction takes as given.
LINK_INERTIA, LINK_TORQUE, PAYLOAD_INERTIA, PAYLOAD_TORQUE, PAYLOAD_WEIGHT = range(5)
TORQUE_LIMIT, STRIBECK_SPEED, RAMP, COGGING = range(5, 9)
# Carried from cycle to cycle. The last two are doubts: about touching a flank, and slipping.
SETPOINT, SETPOINT_SPEED, ACCELERATION, FLANK_DOUBT, SLIP_DOUBT = range(9, 14)
TERM_COUNT = 14
