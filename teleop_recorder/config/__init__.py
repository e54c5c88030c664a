"""Rig, campaign and calibration files."""
