"""RViz and Foxglove layouts for `teleop replay`. They need no ROS to make."""
