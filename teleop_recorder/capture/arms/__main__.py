from teleop_recorder.capture.arms.node import drive_arms
from teleop_recorder.capture.node import run_node

run_node("arms", drive_arms)
