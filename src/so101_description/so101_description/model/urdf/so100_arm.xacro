<?xml version="1.0"?>
<!-- The SO-100's links and joints, in millimetres, degrees and grams (see parts.xacro).
     Lengths and inertias are the figures of so100.urdf in TheRobotStudio/SO-ARM100 (Apache-2.0),
     and the primitives are fitted to its meshes. Names, zeros and directions are the SO-101's, as
     they are in LeRobot: x is forward, and at zero the upper arm is upright and the forearm level. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <xacro:macro name="so100_arm" params="prefix meshes">
    <!-- The makers give the base only a round figure. Nothing depends on it. -->
    <xacro:body name="base_link" mass="147" centre="${[20, 0, 35]}"
                moments="${[115000, 136000, 130000]}" products="${[0, 0, 0]}">
      <primitives>
        <xacro:block x="${[-16, 36]}" y="${[-46, 46]}" z="${[0, 16]}"/>
        <xacro:block x="${[4, 67]}" y="${[21, 47]}" z="${[0, 15.9]}" turn="${[0, 0, -24]}"/>
        <xacro:block x="${[4, 67]}" y="${[-47, -21]}" z="${[0, 15.9]}" turn="${[0, 0, 24]}"/>
        <xacro:block x="${[-16, 24]}" y="${[-21, 21]}" z="${[16, 72]}"/>
        <xacro:block x="${[-24.9, -16]}" y="${[-25.5, 25.5]}" z="${[36, 83.5]}"/>
        <xacro:block x="${[24, 59]}" y="${[-15, 15]}" z="${[38, 58]}"/>
        <xacro:block x="${[10, 55.4]}" y="${[-12.4, 12.4]}" z="${[28, 64.8]}" material="servo"/>
        <xacro:solid name="base_feet" x="${[-16, 69]}" y="${[-52, 52]}" z="${[0, 16]}"/>
        <xacro:solid name="base_tower" x="${[-16, 12]}" y="${[-23, 23]}" z="${[16, 72]}"/>
        <xacro:solid name="base_plate" x="${[-24.9, -16]}" y="${[-25.5, 25.5]}" z="${[36, 83.5]}"/>
        <xacro:solid name="base_servo" x="${[12, 59]}" y="${[-14, 14]}" z="${[26.7, 69]}"/>
      </primitives>
      <parts>
        <xacro:part file="Base" at="${[0, 0, 0]}" turn="${[0, 0, 90]}"/>
        <xacro:part file="Base_Motor" at="${[0, 0, 0]}" turn="${[0, 0, 90]}" material="servo"/>
      </parts>
    </xacro:body>

    <xacro:servo_joint name="shoulder_pan" parent="base_link" child="shoulder_link"
                       at="${[45.2, 0, 62.4]}" turn="${[0, 180, 0]}" limits="${[-114.592, 114.592]}"/>
    <xacro:body name="shoulder_link" mass="119.226" centre="${[-31.089, -0.091, -13.197]}"
                moments="${[31371, 59428, 58997]}" products="${[0, 0, 0]}">
      <primitives>
        <xacro:hub z="${[-12, -2]}"/>
        <xacro:hub z="${[34, 45.9]}"/>
        <xacro:block x="${[-30, 0]}" y="${[-11, 11]}" z="${[-12, -2]}"/>
        <xacro:block x="${[-38, 0]}" y="${[-11, 11]}" z="${[34, 44]}"/>
        <xacro:block x="${[-47.6, -23]}" y="${[-19.5, 19.5]}" z="${[-12, 38]}"/>
        <xacro:block x="${[-50.8, -15]}" y="${[-26.2, 26.2]}" z="${[-40.4, -12]}"/>
        <xacro:block x="${[-43, -18.2]}" y="${[-18.2, 18.2]}" z="${[-66.8, -21.4]}" material="servo"/>
        <xacro:solid name="shoulder_spine" x="${[-47.6, -25]}" y="${[-19.5, 19.5]}" z="${[-12, 44]}"/>
        <xacro:solid name="shoulder_holder" x="${[-50.8, -15]}" y="${[-26.2, 26.2]}" z="${[-40.4, -12]}"/>
        <xacro:solid name="shoulder_servo" x="${[-43, -18.2]}" y="${[-19.8, 19.8]}" z="${[-66.8, -40.4]}"/>
      </primitives>
      <parts>
        <xacro:part file="Rotation_Pitch" at="${[0, 0, 45.9]}" turn="${[-90, 0, 90]}"/>
        <xacro:part file="Rotation_Pitch_Motor" at="${[0, 0, 45.9]}" turn="${[-90, 0, 90]}" material="servo"/>
      </parts>
    </xacro:body>

    <xacro:servo_joint name="shoulder_lift" parent="shoulder_link" child="upper_arm_link"
                       at="${[-30.6, 0, -56.6]}" turn="${[-90, -90, 0]}" limits="${[-103.132, 97.403]}"/>
    <xacro:body name="upper_arm_link" mass="162.409" centre="${[-70.18, -3.105, -0.017]}"
                moments="${[167164, 70152, 213312]}" products="${[0, 0, 0]}">
      <primitives>
        <xacro:hub z="${[-35, -18.2]}"/>
        <xacro:hub z="${[18.2, 35]}"/>
        <xacro:block x="${[-72, 0]}" y="${[-12, 12]}" z="${[-35, -22]}"/>
        <xacro:block x="${[-72, 0]}" y="${[-12, 12]}" z="${[22, 35]}"/>
        <xacro:block x="${[-79, -48]}" y="${[-12, 12]}" z="${[-22, 22]}"/>
        <xacro:block x="${[-130.2, -72]}" y="${[-12, 12]}" z="${[-25, 25]}"/>
        <xacro:block x="${[-125, -100.2]}" y="${[-38.2, 7.2]}" z="${[-18.2, 18.2]}" material="servo"/>
        <xacro:solid name="upper_arm_fork" x="${[-72, 11]}" y="${[-12, 12]}" z="${[-35, 35]}"/>
        <xacro:solid name="upper_arm_beam" x="${[-130.2, -72]}" y="${[-12, 12]}" z="${[-28, 28]}"/>
        <xacro:solid name="upper_arm_servo" x="${[-125, -100.2]}" y="${[-38.2, -12]}" z="${[-19.8, 19.8]}"/>
      </primitives>
      <parts>
        <xacro:part file="Upper_Arm" at="${[0, 0, 0]}" turn="${[90, -90, 0]}"/>
        <xacro:part file="Upper_Arm_Motor" at="${[0, 0, 0]}" turn="${[90, -90, 0]}" material="servo"/>
      </parts>
    </xacro:body>

    <xacro:servo_joint name="elbow_flex" parent="upper_arm_link" child="lower_arm_link"
                       at="${[-112.57, -28, 0]}" turn="${[0, 0, 90]}" limits="${[-90, 90]}"/>
    <xacro:body name="lower_arm_link" mass="147.968" centre="${[-76.801, 1.378, -3.396]}"
                moments="${[48424, 107748, 138803]}" products="${[0, 0, 0]}">
      <primitives>
        <xacro:hub z="${[-35, -18.2]}"/>
        <xacro:hub z="${[18.2, 25]}"/>
        <xacro:block x="${[-60, 0]}" y="${[-12, 12]}" z="${[-35, -20]}"/>
        <xacro:block x="${[-60, 0]}" y="${[-12, 12]}" z="${[18.2, 25]}"/>
        <xacro:block x="${[-90.7, -44]}" y="${[-12, 12]}" z="${[-25, 24.9]}"/>
        <xacro:block x="${[-118.7, -90.7]}" y="${[-15, 21.9]}" z="${[-26.2, 26.1]}"/>
        <xacro:block x="${[-145.1, -99.7]}" y="${[-7.2, 17.6]}" z="${[-18.2, 18.2]}" material="servo"/>
        <xacro:solid name="lower_arm_beam" x="${[-90.7, 11]}" y="${[-12, 12]}" z="${[-35, 25]}"/>
        <xacro:solid name="lower_arm_holder" x="${[-118.7, -90.7]}" y="${[-15, 21]}" z="${[-26.2, 26.1]}"/>
        <xacro:solid name="lower_arm_servo" x="${[-145.1, -118.7]}" y="${[-7.2, 17.6]}" z="${[-19.8, 19.8]}"/>
      </primitives>
      <parts>
        <xacro:part file="Lower_Arm" at="${[0, 0, 0]}" turn="${[0, -90, 0]}"/>
        <xacro:part file="Lower_Arm_Motor" at="${[0, 0, 0]}" turn="${[0, -90, 0]}" material="servo"/>
      </parts>
    </xacro:body>

    <xacro:servo_joint name="wrist_flex" parent="lower_arm_link" child="wrist_link"
                       at="${[-134.9, 5.2, 0]}" turn="${[0, 0, -90]}" limits="${[-110.535, 101.459]}"/>
    <xacro:body name="wrist_link" mass="66.1321" centre="${[0.023, -35.228, -8.527]}"
                moments="${[19470, 23904, 34540]}" products="${[0, 0, 0]}">
      <primitives>
        <xacro:hub z="${[-35.2, -18.2]}"/>
        <xacro:hub z="${[18.2, 28]}"/>
        <xacro:block x="${[-9, 9]}" y="${[-24, 0]}" z="${[-32, -18.2]}"/>
        <xacro:block x="${[-9, 9]}" y="${[-42, 0]}" z="${[18.2, 28]}"/>
        <xacro:block x="${[-15, 15]}" y="${[-50, -23]}" z="${[-2, 18.2]}"/>
        <xacro:block x="${[-16, 16]}" y="${[-60, -23]}" z="${[-35.1, -2]}"/>
        <xacro:block x="${[-12.4, 12.4]}" y="${[-60.1, -22.9]}" z="${[-35.2, 10.2]}" material="servo"/>
        <xacro:solid name="wrist_fork" x="${[-12, 12]}" y="${[-42, 11]}" z="${[-35.2, 28]}"/>
        <xacro:solid name="wrist_servo" x="${[-15, 15]}" y="${[-61, -20]}" z="${[-35.2, 16]}"/>
      </primitives>
      <parts>
        <xacro:part file="Wrist_Pitch_Roll" at="${[0, 0, 0]}" turn="${[0, -90, 0]}"/>
        <xacro:part file="Wrist_Pitch_Roll_Motor" at="${[0, 0, 0]}" turn="${[0, -90, 0]}" material="servo"/>
      </parts>
    </xacro:body>

    <xacro:servo_joint name="wrist_roll" parent="wrist_link" child="gripper_link"
                       at="${[0, -60.1, 0]}" turn="${[90, 0, 180]}" limits="${[-180, 180]}"/>
    <xacro:body name="gripper_link" mass="92.9859" centre="${[-5.524, 0.484, -28.017]}"
                moments="${[50314, 27296, 46410]}" products="${[0, 0, 0]}">
      <primitives>
        <xacro:hub z="${[-6, 0]}"/>
        <xacro:block x="${[-18, 30]}" y="${[-24, 24]}" z="${[-12, -6]}"/>
        <xacro:block x="${[-18, 8]}" y="${[-24, 24]}" z="${[-38, -12]}"/>
        <xacro:block x="${[-35.2, -15]}" y="${[-16, 16]}" z="${[-43, -6]}"/>
        <xacro:block x="${[-15, 30.4]}" y="${[-18.2, 18.2]}" z="${[-36.8, -12]}" material="servo"/>
        <xacro:block x="${[-29.5, -16.5]}" y="${[-9.5, 9.5]}" z="${[-72, -39]}" turn="${[0, -18, 0]}"/>
        <xacro:block x="${[-21, -12]}" y="${[-7.5, 7.5]}" z="${[-96, -54]}" turn="${[0, -12, 0]}"/>
        <xacro:block x="${[-13.9, -7.9]}" y="${[-6, 6]}" z="${[-106.4, -86.4]}"/>
        <xacro:solid name="gripper_body" x="${[-35.2, 30.4]}" y="${[-24, 24]}" z="${[-38, -6]}"/>
        <xacro:solid name="fixed_finger" x="${[-28.5, -14.5]}" y="${[-9.5, 9.5]}" z="${[-90, -37]}" turn="${[0, -11, 0]}"/>
        <xacro:solid name="fixed_pad" x="${[-15.9, -7.9]}" y="${[-6, 6]}" z="${[-106.4, -86.4]}"/>
      </primitives>
      <parts>
        <xacro:part file="Fixed_Jaw" at="${[0, 0, 0]}" turn="${[90, 0, 180]}"/>
        <xacro:part file="Fixed_Jaw_Motor" at="${[0, 0, 0]}" turn="${[90, 0, 180]}" material="servo"/>
      </parts>
    </xacro:body>

    <!-- The makers give no tool. This one is as far behind the fingertips as the SO-101's. -->
    <joint name="gripper_frame_joint" type="fixed">
      <parent link="${prefix}gripper_link"/>
      <child link="${prefix}gripper_frame_link"/>
      <xacro:place at="${[-7.9, 0, -100.1]}" turn="${[0, 180, 0]}"/>
    </joint>
    <link name="${prefix}gripper_frame_link"/>

    <!-- The pads meet at -10°, as the SO-101's do, although the makers allow -11.5°. -->
    <xacro:servo_joint name="gripper" parent="gripper_link" child="moving_jaw_so101_v1_link"
                       at="${[20.2, 0, -24.4]}" turn="${[90, 0, 0]}" limits="${[-10, 114.592]}"/>
    <xacro:body name="moving_jaw_so101_v1_link" mass="20.2444" centre="${[-1.617, -30.347, 0.45]}"
                moments="${[11126, 8997, 2995]}" products="${[0, 0, 0]}">
      <primitives>
        <xacro:hub z="${[-24, -18.4]}" radius="10"/>
        <xacro:hub z="${[18.4, 24]}" radius="10"/>
        <xacro:block x="${[-10, 9]}" y="${[-16, 0]}" z="${[-24, -18.4]}"/>
        <xacro:block x="${[-10, 9]}" y="${[-16, 0]}" z="${[18.4, 24]}"/>
        <xacro:block x="${[-10, 8]}" y="${[-22, -15]}" z="${[-21, 21]}"/>
        <xacro:block x="${[-8.3, 5.5]}" y="${[-60, -22]}" z="${[-8.5, 8.5]}"/>
        <xacro:block x="${[-8, 0]}" y="${[-76, -57]}" z="${[-6.5, 6.5]}" turn="${[0, 0, -20]}"/>
        <xacro:block x="${[-12.3, -6.3]}" y="${[-82, -70]}" z="${[-6, 6]}"/>
        <xacro:solid name="jaw_fork" x="${[-10, 10]}" y="${[-22, 9]}" z="${[-24, 24]}"/>
        <xacro:solid name="moving_finger" x="${[-8.3, 5]}" y="${[-68, -22]}" z="${[-8.5, 8.5]}"/>
        <xacro:solid name="moving_pad" x="${[-12.3, -4.3]}" y="${[-82, -68]}" z="${[-6, 6]}"/>
      </primitives>
      <parts>
        <xacro:part file="Moving_Jaw" at="${[0, 0, 0]}" turn="${[0, 0, 0]}"/>
      </parts>
    </xacro:body>
  </xacro:macro>
</robot>
