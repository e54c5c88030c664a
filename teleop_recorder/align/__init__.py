"""Clocks and matching, on integer nanoseconds."""
