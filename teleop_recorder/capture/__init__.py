"""The ROS nodes and their bring-up."""
