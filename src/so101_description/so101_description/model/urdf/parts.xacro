<?xml version="1.0"?>
<!-- What arm.xacro is written in. Each macro takes millimetres, degrees and grams, and emits SI. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="plastic"><color rgba="1 0.8 0.15 1"/></material>
  <material name="servo"><color rgba="0.12 0.12 0.13 1"/></material>

  <xacro:macro name="place" params="at turn:=${[0,0,0]}">
    <origin xyz="${at[0] / 1000} ${at[1] / 1000} ${at[2] / 1000}"
            rpy="${radians(turn[0])} ${radians(turn[1])} ${radians(turn[2])}"/>
  </xacro:macro>

  <!-- A box that spans the ranges x, y and z, then turns about its own centre. -->
  <xacro:macro name="box" params="x y z turn">
    <xacro:place at="${[(x[0] + x[1]) / 2, (y[0] + y[1]) / 2, (z[0] + z[1]) / 2]}" turn="${turn}"/>
    <geometry>
      <box size="${(x[1] - x[0]) / 1000} ${(y[1] - y[0]) / 1000} ${(z[1] - z[0]) / 1000}"/>
    </geometry>
  </xacro:macro>

  <!-- Seen, not felt. -->
  <xacro:macro name="block" params="x y z turn:=${[0,0,0]} material:=plastic">
    <visual>
      <xacro:box x="${x}" y="${y}" z="${z}" turn="${turn}"/>
      <material name="${material}"/>
    </visual>
  </xacro:macro>

  <!-- Seen, not felt: a disc on the link's joint axis. -->
  <xacro:macro name="hub" params="z radius:=12">
    <visual>
      <xacro:place at="${[0, 0, (z[0] + z[1]) / 2]}"/>
      <geometry><cylinder radius="${radius / 1000}" length="${(z[1] - z[0]) / 1000}"/></geometry>
      <material name="plastic"/>
    </visual>
  </xacro:macro>

  <!-- Felt, not seen. clearance.py relies on every collision shape being a box. -->
  <xacro:macro name="solid" params="name x y z turn:=${[0,0,0]}">
    <collision name="${prefix}${name}">
      <xacro:box x="${x}" y="${y}" z="${z}" turn="${turn}"/>
    </collision>
  </xacro:macro>

  <!-- One of the makers' STL files, both seen and felt. -->
  <xacro:macro name="part" params="file at turn material:=plastic">
    <visual>
      <xacro:place at="${at}" turn="${turn}"/>
      <geometry><mesh filename="file://${meshes}/${file}.stl"/></geometry>
      <material name="${material}"/>
    </visual>
    <collision>
      <xacro:place at="${at}" turn="${turn}"/>
      <geometry><mesh filename="file://${meshes}/${file}.stl"/></geometry>
    </collision>
  </xacro:macro>

  <!-- moments: xx, yy, zz and products: xy, xz, yz, in g mm² about the centre of mass. -->
  <xacro:macro name="body" params="name mass centre moments products **primitives **parts">
    <link name="${prefix}${name}">
      <inertial>
        <xacro:place at="${centre}"/>
        <mass value="${mass / 1000}"/>
        <inertia ixx="${moments[0] / 1e9}" iyy="${moments[1] / 1e9}" izz="${moments[2] / 1e9}"
                 ixy="${products[0] / 1e9}" ixz="${products[1] / 1e9}" iyz="${products[2] / 1e9}"/>
      </inertial>
      <xacro:if value="${meshes == ''}"><xacro:insert_block name="primitives"/></xacro:if>
      <xacro:if value="${meshes != ''}"><xacro:insert_block name="parts"/></xacro:if>
    </link>
  </xacro:macro>

  <!-- Effort and velocity: a 12 V STS3215's rated stall torque and no-load speed. -->
  <xacro:macro name="servo_joint" params="name parent child at turn limits">
    <joint name="${name}" type="revolute">
      <parent link="${prefix}${parent}"/>
      <child link="${prefix}${child}"/>
      <xacro:place at="${at}" turn="${turn}"/>
      <axis xyz="0 0 1"/>
      <limit lower="${radians(limits[0])}" upper="${radians(limits[1])}" effort="2.9" velocity="4.7"/>
    </joint>
  </xacro:macro>
</robot>
