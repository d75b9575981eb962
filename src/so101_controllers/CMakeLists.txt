cmake_minimum_required(VERSION 3.20)
project(so101_controllers)

find_package(ament_cmake REQUIRED)
find_package(controller_interface REQUIRED)
find_package(generate_parameter_library REQUIRED)
find_package(pluginlib REQUIRED)
find_package(rclcpp REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(so101_description REQUIRED)
find_package(trajectory_msgs REQUIRED)

generate_parameter_library(goal_controller_parameters plugin/goal_controller_parameters.yaml)

add_library(goal_controller SHARED plugin/goal_controller.cpp)
target_compile_features(goal_controller PRIVATE cxx_std_17)
target_compile_options(goal_controller PRIVATE -Wall -Wextra -Wpedantic)
target_link_libraries(goal_controller PRIVATE
  controller_interface::controller_interface goal_controller_parameters pluginlib::pluginlib
  rclcpp::rclcpp ${sensor_msgs_TARGETS} ${trajectory_msgs_TARGETS})
pluginlib_export_plugin_description_file(controller_interface plugin/goal_controller.xml)
install(TARGETS goal_controller DESTINATION lib)

so101_install_python()

ament_package()
