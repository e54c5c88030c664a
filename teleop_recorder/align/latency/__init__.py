"""Latency from the pixels, and a follower's lag. docs/latency.md describes the method."""
