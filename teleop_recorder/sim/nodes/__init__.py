"""The simulated rig on ROS topics. The rest of `sim` needs no ROS."""
