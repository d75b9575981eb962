<?xml version="1.0"?>
<!-- The SO-101 follower arm.
     meshes:=DIR  the makers' STL files in DIR (an absolute path) replace the primitives
     prefix:=P    goes before every link's name; joints keep their names -->
<robot name="so101" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="meshes" default=""/>
  <xacro:arg name="prefix" default=""/>
  <xacro:include filename="arm.xacro"/>

  <xacro:so101_arm prefix="$(arg prefix)" meshes="$(arg meshes)"/>

  <!-- Read by MuJoCo alone: keep the tool frame and the looks, and find the meshes. -->
  <mujoco>
    <compiler fusestatic="false" discardvisual="false" strippath="true" meshdir="$(arg meshes)"/>
  </mujoco>
</robot>
