"""Look at the live graph, and draft a rig file from it."""
