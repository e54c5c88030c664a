"""Checks of joints, poses, commands and forces."""
