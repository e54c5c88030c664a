"""The Python API. Import its names from `teleop_recorder`."""
