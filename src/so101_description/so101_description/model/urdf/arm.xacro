<?xml version="1.0"?>
<!-- The arm's links and joints, in millimetres, degrees and grams (see parts.xacro).
     Frames, limits and inertias are the figures of so101_new_calib.urdf in
     TheRobotStudio/SO-ARM100 (Apache-2.0); the primitives are fitted to its meshes. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <xacro:macro name="so101_arm" params="prefix meshes">
    <xacro:body name="base_link" mass="147" centre="${[13.718, -0.052, 33.484]}"
                moments="${[114686, 136117, 130364]}" products="${[-460, 4972, 98]}">
      <primitives>
        <xacro:block x="${[-22.4, 30]}" y="${[-43, 43]}" z="${[-2.4, 15]}"/>
        <xacro:block x="${[-2, 60]}" y="${[19, 45]}" z="${[-2.4, 14.9]}" turn="${[0, 0, -24]}"/>
        <xacro:block x="${[-2, 60]}" y="${[-45, -19]}" z="${[-2.4, 14.9]}" turn="${[0, 0, 24]}"/>
        <xacro:block x="${[-22.4, 16]}" y="${[-20, 20]}" z="${[15, 69.6]}"/>
        <xacro:block x="${[-31, -22.4]}" y="${[-25.5, 25.5]}" z="${[26.4, 68.4]}"/>
        <xacro:block x="${[16, 53]}" y="${[-15, 15]}" z="${[35.7, 56]}"/>
        <xacro:block x="${[3.6, 49]}" y="${[-12.4, 12.4]}" z="${[26, 62.4]}" material="servo"/>
        <xacro:solid name="base_feet" x="${[-22.4, 62]}" y="${[-52, 52]}" z="${[-2.4, 15]}"/>
        <xacro:solid name="base_tower" x="${[-31, 6]}" y="${[-25, 25]}" z="${[15, 69.6]}"/>
        <xacro:solid name="base_servo" x="${[6, 53]}" y="${[-14, 14]}" z="${[24.3, 67]}"/>
      </primitives>
      <parts>
        <xacro:part file="base_so101_v2" at="${[-6.365, 0, -2.4]}" turn="${[90, 0, 90]}"/>
        <xacro:part file="base_motor_holder_so101_v1" at="${[-6.365, -0.1, -2.4]}" turn="${[90, 0, 90]}"/>
        <xacro:part file="waveshare_mounting_plate_so101_v2" at="${[-30.98, -0.2, 47.4]}" turn="${[90, 0, 90]}"/>
        <xacro:part file="sts3215_03a_v1" at="${[26.335, 0, 43.7]}" turn="${[0, 0, 0]}" material="servo"/>
      </parts>
    </xacro:body>

    <xacro:servo_joint name="shoulder_pan" parent="base_link" child="shoulder_link"
                       at="${[38.8353, 0, 62.4]}" turn="${[0, 180, 0]}" limits="${[-110, 110]}"/>
    <xacro:body name="shoulder_link" mass="100.006" centre="${[-30.76, -0.017, -25.271]}"
                moments="${[83759, 81040, 23978]}" products="${[76, -1163, 155]}">
      <primitives>
        <xacro:hub z="${[-10, 0]}"/>
        <xacro:hub z="${[36.4, 46.2]}"/>
        <xacro:block x="${[-30, 0]}" y="${[-11, 11]}" z="${[-10, 0]}"/>
        <xacro:block x="${[-38, 0]}" y="${[-11, 11]}" z="${[36.4, 46.2]}"/>
        <xacro:block x="${[-47.6, -23]}" y="${[-19.5, 19.5]}" z="${[-10, 41]}"/>
        <xacro:block x="${[-50.6, -15]}" y="${[-26.4, 26.4]}" z="${[-38, -10]}"/>
        <xacro:block x="${[-42.8, -18]}" y="${[-18.2, 18.2]}" z="${[-64.4, -19]}" material="servo"/>
        <xacro:solid name="shoulder_spine" x="${[-47.6, -25]}" y="${[-19.5, 19.5]}" z="${[-10, 46.2]}"/>
        <xacro:solid name="shoulder_holder" x="${[-50.6, -15]}" y="${[-26.4, 26.4]}" z="${[-38, -10]}"/>
        <xacro:solid name="shoulder_servo" x="${[-42.8, -18]}" y="${[-19.8, 19.8]}" z="${[-64.4, -38]}"/>
      </primitives>
      <parts>
        <xacro:part file="rotation_pitch_so101_v1" at="${[12.2, 0.02, 46.4]}" turn="${[-90, 0, 0]}"/>
        <xacro:part file="motor_holder_so101_base_v1" at="${[-67.6, -0.18, 15.85]}" turn="${[90, -90, 0]}"/>
        <xacro:part file="sts3215_03a_v1" at="${[-30.4, 0.42, -41.7]}" turn="${[90, 90, 0]}" material="servo"/>
      </parts>
    </xacro:body>

    <xacro:servo_joint name="shoulder_lift" parent="shoulder_link" child="upper_arm_link"
                       at="${[-30.3992, -18.2778, -54.2]}" turn="${[-90, -90, 0]}" limits="${[-100, 100]}"/>
    <xacro:body name="upper_arm_link" mass="103" centre="${[-89.847, -8.382, 18.409]}"
                moments="${[40800, 147318, 142487]}" products="${[-19782, -40, 9]}">
      <primitives>
        <xacro:hub z="${[-13.5, 0]}"/>
        <xacro:hub z="${[36.4, 49.9]}"/>
        <xacro:block x="${[-72, 0]}" y="${[-12, 12]}" z="${[-13.5, 0]}"/>
        <xacro:block x="${[-72, 0]}" y="${[-12, 12]}" z="${[36.4, 49.9]}"/>
        <xacro:block x="${[-77, -46]}" y="${[-12, 12]}" z="${[0, 36.4]}"/>
        <xacro:block x="${[-130.2, -72]}" y="${[-12, 12]}" z="${[-7, 43.4]}"/>
        <xacro:block x="${[-125, -100.2]}" y="${[-38.2, 7.2]}" z="${[0, 36.4]}" material="servo"/>
        <xacro:solid name="upper_arm_fork" x="${[-72, 11]}" y="${[-12, 12]}" z="${[-13.5, 49.9]}"/>
        <xacro:solid name="upper_arm_beam" x="${[-130.2, -72]}" y="${[-12, 12]}" z="${[-8, 44.4]}"/>
        <xacro:solid name="upper_arm_servo" x="${[-125, -100.2]}" y="${[-38.2, -12]}" z="${[-1.5, 38.1]}"/>
      </primitives>
      <parts>
        <xacro:part file="upper_arm_so101_v1" at="${[-65.085, 12, 18.2]}" turn="${[180, 0, 0]}"/>
        <xacro:part file="sts3215_03a_v1" at="${[-112.57, -15.5, 18.7]}" turn="${[180, 0, -90]}" material="servo"/>
      </parts>
    </xacro:body>

    <xacro:servo_joint name="elbow_flex" parent="upper_arm_link" child="lower_arm_link"
                       at="${[-112.57, -28, 0]}" turn="${[0, 0, 90]}" limits="${[-96.83, 96.83]}"/>
    <xacro:body name="lower_arm_link" mass="104" centre="${[-98.07, 3.244, 18.283]}"
                moments="${[28744, 159844, 145290]}" products="${[7412, 1264, -49]}">
      <primitives>
        <xacro:hub z="${[-12, 0]}"/>
        <xacro:hub z="${[36.4, 46]}"/>
        <xacro:block x="${[-48, 0]}" y="${[-12, 12]}" z="${[-12, 0]}"/>
        <xacro:block x="${[-48, 0]}" y="${[-12, 12]}" z="${[36.4, 48.4]}"/>
        <xacro:block x="${[-90.7, -44]}" y="${[-12, 12]}" z="${[-8, 44.4]}"/>
        <xacro:block x="${[-118.7, -90.7]}" y="${[-15, 21.9]}" z="${[-8.2, 44.6]}"/>
        <xacro:block x="${[-145.1, -99.7]}" y="${[-7.2, 17.6]}" z="${[0, 36.4]}" material="servo"/>
        <xacro:solid name="lower_arm_beam" x="${[-90.7, 11]}" y="${[-12, 12]}" z="${[-12, 48.4]}"/>
        <xacro:solid name="lower_arm_holder" x="${[-118.7, -90.7]}" y="${[-15, 21]}" z="${[-8.2, 44.6]}"/>
        <xacro:solid name="lower_arm_servo" x="${[-145.1, -118.7]}" y="${[-7.2, 17.6]}" z="${[-1.5, 38.1]}"/>
      </primitives>
      <parts>
        <xacro:part file="under_arm_so101_v1" at="${[-64.85, -32, 18.2]}" turn="${[180, 0, 0]}"/>
        <xacro:part file="motor_holder_so101_wrist_v1" at="${[-64.85, -32, 18]}" turn="${[180, 0, 0]}"/>
        <xacro:part file="sts3215_03a_v1" at="${[-122.4, 5.2, 18.7]}" turn="${[0, 180, 0]}" material="servo"/>
      </parts>
    </xacro:body>

    <xacro:servo_joint name="wrist_flex" parent="lower_arm_link" child="wrist_link"
                       at="${[-134.9, 5.2, 0]}" turn="${[0, 0, -90]}" limits="${[-95, 95]}"/>
    <xacro:body name="wrist_link" mass="79" centre="${[-0.103, -38.614, 28.116]}"
                moments="${[36826, 25391, 21000]}" products="${[18, -53, 3641]}">
      <primitives>
        <xacro:hub z="${[-9, 0]}"/>
        <xacro:hub z="${[36.4, 45.4]}"/>
        <xacro:block x="${[-12, 12]}" y="${[-42, 0]}" z="${[-9, 0]}"/>
        <xacro:block x="${[-12, 12]}" y="${[-24, 0]}" z="${[36.4, 45.4]}"/>
        <xacro:block x="${[-15, 15]}" y="${[-50, -23]}" z="${[0, 20]}"/>
        <xacro:block x="${[-15, 15]}" y="${[-61, -23]}" z="${[20, 53.2]}"/>
        <xacro:block x="${[-12.4, 12.4]}" y="${[-61.1, -22.9]}" z="${[7.9, 53.3]}" material="servo"/>
        <xacro:solid name="wrist_fork" x="${[-12, 12]}" y="${[-42, 11]}" z="${[-9, 45.4]}"/>
        <xacro:solid name="wrist_servo" x="${[-15, 15]}" y="${[-62, -20]}" z="${[2, 53.3]}"/>
      </primitives>
      <parts>
        <xacro:part file="wrist_roll_pitch_so101_v2" at="${[0, -28, 18.1]}" turn="${[-90, -90, 0]}"/>
        <xacro:part file="sts3215_03a_no_horn_v1" at="${[0, -42.4, 30.6]}" turn="${[90, 90, 0]}" material="servo"/>
      </parts>
    </xacro:body>

    <xacro:servo_joint name="wrist_roll" parent="wrist_link" child="gripper_link"
                       at="${[0, -61.1, 18.1]}" turn="${[90, 2.78913, 180]}" limits="${[-157.211, 162.789]}"/>
    <xacro:body name="gripper_link" mass="87" centre="${[0.214, 0.245, -25.187]}"
                moments="${[27509, 43366, 34506]}" products="${[-335, -5735, -52]}">
      <primitives>
        <xacro:hub z="${[-5, 1]}"/>
        <xacro:block x="${[-18, 30]}" y="${[-24, 24]}" z="${[-11, -5]}"/>
        <xacro:block x="${[-18, 8]}" y="${[-24, 24]}" z="${[-37, -11]}"/>
        <xacro:block x="${[-35.2, -15]}" y="${[-16, 16]}" z="${[-42, -5]}"/>
        <xacro:block x="${[-15, 30.4]}" y="${[-18.2, 18.2]}" z="${[-35.8, -11]}" material="servo"/>
        <xacro:block x="${[-29.5, -16.5]}" y="${[-9.5, 9.5]}" z="${[-70, -38]}" turn="${[0, -18, 0]}"/>
        <xacro:block x="${[-21, -12]}" y="${[-7.5, 7.5]}" z="${[-94, -52]}" turn="${[0, -12, 0]}"/>
        <xacro:block x="${[-13.9, -7.9]}" y="${[-6, 6]}" z="${[-104.4, -84.4]}"/>
        <xacro:solid name="gripper_body" x="${[-35.2, 30.4]}" y="${[-24, 24]}" z="${[-37, -5]}"/>
        <xacro:solid name="fixed_finger" x="${[-28.5, -14.5]}" y="${[-9.5, 9.5]}" z="${[-88, -36]}" turn="${[0, -11, 0]}"/>
        <xacro:solid name="fixed_pad" x="${[-15.9, -7.9]}" y="${[-6, 6]}" z="${[-104.4, -84.4]}"/>
      </primitives>
      <parts>
        <xacro:part file="wrist_roll_follower_so101_v1" at="${[0, -0.218, 0.95]}" turn="${[180, 0, 0]}"/>
        <xacro:part file="sts3215_03a_v1" at="${[7.7, 0.1, -23.4]}" turn="${[-90, 0, 0]}" material="servo"/>
      </parts>
    </xacro:body>

    <!-- The tool: on the fixed pad's face, z along the fingers, the jaw opening towards -x. -->
    <joint name="gripper_frame_joint" type="fixed">
      <parent link="${prefix}gripper_link"/>
      <child link="${prefix}gripper_frame_link"/>
      <xacro:place at="${[-7.9, -0.2181, -98.1274]}" turn="${[0, 180, 0]}"/>
    </joint>
    <link name="${prefix}gripper_frame_link"/>

    <xacro:servo_joint name="gripper" parent="gripper_link" child="moving_jaw_so101_v1_link"
                       at="${[20.2, 18.8, -23.4]}" turn="${[90, 0, 0]}" limits="${[-10, 100]}"/>
    <xacro:body name="moving_jaw_so101_v1_link" mass="12" centre="${[-1.575, -30.024, 19.276]}"
                moments="${[6614, 1890, 5287]}" products="${[-320, -6, -110]}">
      <primitives>
        <xacro:hub z="${[-5.1, 0.5]}" radius="10"/>
        <xacro:hub z="${[37.3, 42.9]}" radius="10"/>
        <xacro:block x="${[-10, 9]}" y="${[-16, 0]}" z="${[-5.1, 0.5]}"/>
        <xacro:block x="${[-10, 9]}" y="${[-16, 0]}" z="${[37.3, 42.9]}"/>
        <xacro:block x="${[-10, 8]}" y="${[-22, -15]}" z="${[-2, 39.8]}"/>
        <xacro:block x="${[-8.3, 5.5]}" y="${[-60, -22]}" z="${[10.4, 27.4]}"/>
        <xacro:block x="${[-8, 0]}" y="${[-76, -57]}" z="${[12.4, 25.4]}" turn="${[0, 0, -20]}"/>
        <xacro:block x="${[-12.3, -6.3]}" y="${[-82, -70]}" z="${[12.9, 24.9]}"/>
        <xacro:solid name="jaw_fork" x="${[-10, 10]}" y="${[-22, 9]}" z="${[-5.1, 42.9]}"/>
        <xacro:solid name="moving_finger" x="${[-8.3, 5]}" y="${[-68, -22]}" z="${[10.4, 27.4]}"/>
        <xacro:solid name="moving_pad" x="${[-12.3, -4.3]}" y="${[-82, -68]}" z="${[12.9, 24.9]}"/>
      </primitives>
      <parts>
        <xacro:part file="moving_jaw_so101_v1" at="${[0, 0, 18.9]}" turn="${[0, 0, 0]}"/>
      </parts>
    </xacro:body>
  </xacro:macro>
</robot>
