# A hand-held gripper with a camera and a tracker. There is no robot, so there are no actions.
# Put in your own topics. Every key is described in docs/rigs.md.
name: handheld
source: handheld
fps: 30

cameras:
  wrist:
    topic: /gripper/image_raw/compressed
    view: wrist
    # device: /dev/video0         # a USB camera, or an action camera's capture card
    # latency_ms: 0               # capture cards stamp late

arms:
  gripper:
    pose: /gripper/pose           # a PoseStamped from the tracker or SLAM
    # Remove these two if the opening is not measured.
    joints: [gripper_width]
    state: /gripper/joint_states

sensors:
  imu: {topic: /gripper/imu}

# The keyboard always works: space is advance, f is fail, u is undo. More: docs/inputs.md.
# inputs:
#   - {type: pedal, bindings: {A: advance, B: fail, C: undo}}
#   - {type: joy, topic: /joy, bindings: {0: advance, 1: fail, 2: undo}}
