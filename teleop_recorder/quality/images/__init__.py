"""Checks of what the cameras show."""
