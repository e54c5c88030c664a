"""The operator console and the review room."""
