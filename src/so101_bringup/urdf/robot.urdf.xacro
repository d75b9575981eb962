<?xml version="1.0"?>
<!-- One arm in the frame `root`, with its ros2_control system. Real or simulated, it is the same:
     the two differ only in what is behind the hardware node's port. -->
<robot name="so101" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="meshes" default=""/>
  <xacro:arg name="prefix" default=""/>
  <xacro:arg name="xyz" default="0 0 0"/>
  <xacro:arg name="yaw" default="0"/>
  <xacro:arg name="arm" default="so101"/>
  <xacro:arg name="root" default="world"/>
  <xacro:arg name="wheels" default="false"/>
  <xacro:property name="arm" value="$(arg arm)"/>
  <xacro:include filename="$(find so101_description)/urdf/${'arm' if arm == 'so101' else arm + '_arm'}.xacro"/>

  <link name="$(arg root)"/>
  <joint name="mount" type="fixed">
    <parent link="$(arg root)"/>
    <child link="$(arg prefix)base_link"/>
    <origin xyz="$(arg xyz)" rpy="0 0 $(arg yaw)"/>
  </joint>
  <xacro:call macro="${arm}_arm" prefix="$(arg prefix)" meshes="$(arg meshes)"/>

  <xacro:macro name="servo" params="name">
    <joint name="${name}">
      <command_interface name="position"/>
      <state_interface name="position"/>
      <state_interface name="velocity"/>
      <state_interface name="effort"/>
    </joint>
  </xacro:macro>

  <ros2_control name="so101" type="system">
    <hardware>
      <plugin>so101_hardware/So101System</plugin>
      <param name="reading_timeout">0.5</param>
      <param name="activation_timeout">10</param>
    </hardware>
    <xacro:servo name="shoulder_pan"/>
    <xacro:servo name="shoulder_lift"/>
    <xacro:servo name="elbow_flex"/>
    <xacro:servo name="wrist_flex"/>
    <xacro:servo name="wrist_roll"/>
    <xacro:servo name="gripper"/>
    <gpio name="goal">
      <command_interface name="reading_time"/>
    </gpio>
  </ros2_control>

  <!-- They are no joints of the model, so that `joint_states` stays the arm's alone. -->
  <xacro:macro name="wheel" params="name">
    <gpio name="${name}">
      <command_interface name="velocity"/>
      <state_interface name="position"/>
      <state_interface name="velocity"/>
    </gpio>
  </xacro:macro>

  <xacro:if value="$(arg wheels)">
    <ros2_control name="wheels" type="system">
      <hardware><plugin>so101_hardware/So101Wheels</plugin></hardware>
      <xacro:wheel name="base_left_wheel"/>
      <xacro:wheel name="base_back_wheel"/>
      <xacro:wheel name="base_right_wheel"/>
    </ros2_control>
  </xacro:if>
</robot>
