cmake_minimum_required(VERSION 3.20)
project(so101_hardware)

find_package(ament_cmake REQUIRED)
find_package(hardware_interface REQUIRED)
find_package(pluginlib REQUIRED)
find_package(rclcpp REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(so101_description REQUIRED)

add_library(so101_system SHARED plugin/so101_system.cpp plugin/so101_wheels.cpp)
target_compile_features(so101_system PRIVATE cxx_std_17)
target_compile_options(so101_system PRIVATE -Wall -Wextra -Wpedantic)
target_link_libraries(so101_system PRIVATE
  hardware_interface::hardware_interface pluginlib::pluginlib rclcpp::rclcpp ${sensor_msgs_TARGETS})
pluginlib_export_plugin_description_file(hardware_interface plugin/so101_system.xml)
install(TARGETS so101_system DESTINATION lib)

so101_install_python()
so101_add_tests(test)

ament_package()
