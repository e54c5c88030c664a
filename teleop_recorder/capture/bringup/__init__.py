"""What to start for a rig, and the two ways of starting it."""
