"""The ROS side of the console in the browser."""
