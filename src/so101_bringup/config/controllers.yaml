# ros2_control's controllers. The stock_ ones and forward_controller write straight to the servos.

/**/controller_manager:
  ros__parameters:
    overruns:
      # A late cycle only delays a goal, and the hardware node reports that on /diagnostics.
      manage: false
      print_warnings: false

/**/joint_state_broadcaster:
  ros__parameters:
    type: joint_state_broadcaster/JointStateBroadcaster
    update_rate: 100
    # Named, or it would also claim the goal controller's states and keep that from switching.
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
    interfaces: [position, velocity, effort]
    publish_dynamic_joint_states: false

/**/goal_controller:
  ros__parameters:
    type: so101_controllers/GoalController
    node: controller

/**/trajectory_controller:
  ros__parameters:
    type: so101_controllers/TrajectoryController
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
    command_joints:
      - goal_controller/shoulder_pan
      - goal_controller/shoulder_lift
      - goal_controller/elbow_flex
      - goal_controller/wrist_flex
      - goal_controller/wrist_roll
    command_interfaces: [position, velocity, acceleration]
    state_interfaces: [position, velocity]
    allow_partial_joints_goal: true
    constraints:
      goal_time: 1.0
      stopped_velocity_tolerance: 0.1 # a servo reports speed in steps of 0.08 rad/s
      shoulder_pan: {trajectory: 0.3, goal: 0.03}
      shoulder_lift: {trajectory: 0.3, goal: 0.03}
      elbow_flex: {trajectory: 0.3, goal: 0.03}
      wrist_flex: {trajectory: 0.3, goal: 0.03}
      wrist_roll: {trajectory: 0.3, goal: 0.03}

/**/gripper_controller:
  ros__parameters:
    type: so101_controllers/GripperController
    joint: goal_controller/gripper
    goal_tolerance: 0.02
    allow_stalling: true # on an object
    stall_velocity_threshold: 0.05

/**/forward_controller:
  ros__parameters:
    type: forward_command_controller/ForwardCommandController
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
    interface_name: position

/**/stock_trajectory_controller:
  ros__parameters:
    type: so101_controllers/TrajectoryController
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    allow_partial_joints_goal: true
    interpolate_from_desired_state: true # from the reading, each new goal would start with a sag
    constraints: # wide, because a bare servo lags by 0.1 s and sags by several degrees
      goal_time: 1.0
      stopped_velocity_tolerance: 0.1
      shoulder_pan: {trajectory: 0.7, goal: 0.2}
      shoulder_lift: {trajectory: 0.7, goal: 0.2}
      elbow_flex: {trajectory: 0.7, goal: 0.2}
      wrist_flex: {trajectory: 0.7, goal: 0.2}
      wrist_roll: {trajectory: 0.7, goal: 0.2}

/**/stock_gripper_controller:
  ros__parameters:
    type: so101_controllers/GripperController
    joint: gripper
    goal_tolerance: 0.04
    allow_stalling: true
    stall_velocity_threshold: 0.05

# Only for a LeKiwi. The launch files add its wheels and frames.
/**/base_controller:
  ros__parameters:
    type: omni_wheel_drive_controller/OmniWheelDriveController
    update_rate: 50
    cmd_vel_timeout: 0.5
    tf_frame_prefix_enable: false
    diagonal_covariance:
      pose: [0.001, 0.001, 0.001, 0.001, 0.001, 0.01]
      twist: [0.001, 0.001, 0.001, 0.001, 0.001, 0.01]
