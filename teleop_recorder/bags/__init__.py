"""Write, read and repair rosbag2 folders; messages to arrays."""
