<library path="so101_system">
  <class name="so101_hardware/So101System" type="so101_hardware::So101System"
         base_class_type="hardware_interface::SystemInterface">
    <description>Carries readings and goals between ros2_control and the SO-101's hardware node.</description>
  </class>
</library>
