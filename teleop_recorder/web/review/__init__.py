"""The review room: `teleop review`."""
