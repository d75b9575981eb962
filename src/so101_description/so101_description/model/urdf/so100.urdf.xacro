<?xml version="1.0"?>
<!-- The SO-100 follower arm. Its arguments are those of so101.urdf.xacro. -->
<robot name="so100" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="meshes" default=""/>
  <xacro:arg name="prefix" default=""/>
  <xacro:include filename="so100_arm.xacro"/>

  <xacro:so100_arm prefix="$(arg prefix)" meshes="$(arg meshes)"/>

  <!-- Read by MuJoCo alone: keep the tool frame and the looks, and find the meshes. -->
  <mujoco>
    <compiler fusestatic="false" discardvisual="false" strippath="true" meshdir="$(arg meshes)"/>
  </mujoco>
</robot>
