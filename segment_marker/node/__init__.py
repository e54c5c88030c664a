"""The operator node: the only part of segment_marker that imports rclpy."""
