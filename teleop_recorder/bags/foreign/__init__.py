"""Read bags that other programs wrote, with no ROS and without changing them."""
