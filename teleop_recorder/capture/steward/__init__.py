"""Checks each episode while the rig is up, and says what the campaign needs next."""
