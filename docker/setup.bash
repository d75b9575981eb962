# shellcheck shell=bash disable=SC1091
# The image's environment: ROS, the pinned Python packages, and the workspace once it is built.
source /opt/ros/jazzy/setup.bash
source /opt/so101/venv/bin/activate
# The ros2 command runs on the system's Python, and the launch files import the project.
export PYTHONPATH=/opt/so101/venv/lib/python3.12/site-packages:$PYTHONPATH
if [[ -e /opt/so101/install/setup.bash ]]; then source /opt/so101/install/setup.bash; fi
