# The actions through which MoveIt drives the arm. Run move_group in the arm's namespace.
moveit_controller_manager: moveit_simple_controller_manager/MoveItSimpleControllerManager

moveit_simple_controller_manager:
  controller_names: [trajectory_controller, gripper_controller]
  trajectory_controller:
    type: FollowJointTrajectory
    action_ns: follow_joint_trajectory
    default: true
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
  gripper_controller:
    type: ParallelGripperCommand
    action_ns: gripper_cmd
    default: true
    joints: [gripper]

trajectory_execution:
  allowed_start_tolerance: 0.05 # [rad] a joint can stick a dead band away from its target
