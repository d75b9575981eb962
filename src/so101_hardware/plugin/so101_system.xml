<library path="so101_system">
  <class name="so101_hardware/So101System" type="so101_hardware::So101System"
         base_class_type="hardware_interface::SystemInterface">
    <description>Carries readings and goals between ros2_control and the SO-101's hardware node.</description>
  </class>
  <class name="so101_hardware/So101Wheels" type="so101_hardware::So101Wheels"
         base_class_type="hardware_interface::SystemInterface">
    <description>Carries the angles and speeds of a LeKiwi's wheels between ros2_control and that node.</description>
  </class>
</library>
