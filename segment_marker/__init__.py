"""What the operator says: marks, the button state machine, timelines and input devices."""
