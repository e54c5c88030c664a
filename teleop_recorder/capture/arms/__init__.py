"""The node that drives arms. Only `node`, `inbox` and `outlets` know ROS."""
