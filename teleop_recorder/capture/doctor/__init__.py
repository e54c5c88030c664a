"""Checks of the machine and the rig before recording, each with its fix."""
