// The wheels' plugin: a courier between ros2_control and the Python hardware node.
//
// A command goes out once for each reading, so that the silence of either side reaches the guard,
// which then stops the base. The arm's plugin reports a hardware node that has gone.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "hardware_interface/system_interface.hpp"
#include "pluginlib/class_list_macros.hpp"
#include "rclcpp/rclcpp.hpp"
#include "sensor_msgs/msg/joint_state.hpp"

namespace so101_hardware
{
using hardware_interface::CallbackReturn;
using hardware_interface::return_type;
using sensor_msgs::msg::JointState;
using Clock = std::chrono::steady_clock;

// Readings and the controller's cycles do not keep step, so an angle runs on at its speed.
constexpr double kLongestRunOn = 0.05;  // [s]

class So101Wheels : public hardware_interface::SystemInterface
{
public:
  CallbackReturn on_configure(const rclcpp_lifecycle::State &) override
  {
    const auto node = get_node();
    rclcpp::SubscriptionOptions polled;
    polled.callback_group = unexecuted_ =
      node->create_callback_group(rclcpp::CallbackGroupType::MutuallyExclusive, false);
    const auto latest = rclcpp::QoS(1).best_effort();
    const auto ignore = [](const JointState &) {};
    readings_ = node->create_subscription<JointState>("hardware/wheels", latest, ignore, polled);
    commands_ = node->create_publisher<JointState>("hardware/wheel_commands", latest);
    command_.name.clear();
    for (const auto & wheel : info_.gpios) {
      command_.name.push_back(wheel.name);
      set_state(wheel.name + "/position", 0.0);
      set_state(wheel.name + "/velocity", 0.0);
      set_command(wheel.name + "/velocity", 0.0);
    }
    return CallbackReturn::SUCCESS;
  }

  return_type read(const rclcpp::Time &, const rclcpp::Duration &) override
  {
    rclcpp::MessageInfo info;
    if (readings_->take(reading_, info)) {
      read_at_ = Clock::now();
      is_unanswered_ = true;
    }
    const size_t count = command_.name.size();
    if (
      reading_.name != command_.name || reading_.position.size() != count ||
      reading_.velocity.size() != count) {
      return return_type::OK;
    }
    const double age = std::chrono::duration<double>(Clock::now() - read_at_).count();
    for (size_t i = 0; i < count; ++i) {
      const double speed = reading_.velocity[i];
      const double angle = reading_.position[i] + speed * std::min(age, kLongestRunOn);
      set_state(command_.name[i] + "/position", angle);
      set_state(command_.name[i] + "/velocity", speed);
    }
    return return_type::OK;
  }

  // A controller that is switched off or fails may leave its last speeds behind.
  return_type perform_command_mode_switch(
    const std::vector<std::string> &, const std::vector<std::string> & stop) override
  {
    for (const auto & wheel : command_.name) {
      if (std::find(stop.begin(), stop.end(), wheel + "/velocity") != stop.end()) {
        set_command(wheel + "/velocity", 0.0);
      }
    }
    return return_type::OK;
  }

  return_type write(const rclcpp::Time &, const rclcpp::Duration &) override
  {
    if (!std::exchange(is_unanswered_, false)) {
      return return_type::OK;
    }
    command_.velocity.clear();
    for (const auto & wheel : command_.name) {
      const double speed = get_command(wheel + "/velocity");
      command_.velocity.push_back(std::isfinite(speed) ? speed : 0.0);
    }
    commands_->publish(command_);
    return return_type::OK;
  }

private:
  JointState reading_, command_;
  Clock::time_point read_at_;
  bool is_unanswered_ = false;
  rclcpp::CallbackGroup::SharedPtr unexecuted_;
  rclcpp::Subscription<JointState>::SharedPtr readings_;
  rclcpp::Publisher<JointState>::SharedPtr commands_;
};

}  // namespace so101_hardware

PLUGINLIB_EXPORT_CLASS(so101_hardware::So101Wheels, hardware_interface::SystemInterface)
