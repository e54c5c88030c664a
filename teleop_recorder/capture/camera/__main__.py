from teleop_recorder.capture.camera.node import publish_camera
from teleop_recorder.capture.node import run_node

if __name__ == "__main__":
    run_node("camera", publish_camera)
