# An SO-101 under so101-ros-physical-ai. Start its teleop.launch.py first: this records that
# teleoperation and moves nothing. Every key is described in docs/rigs.md.
name: so101
embodiment: so101
fps: 30

cameras:
  wrist:
    topic: /follower/image_raw/compressed
    view: wrist
    # device: /dev/video0         # if you start the arm without its cameras
  overhead:
    topic: /static_camera/image_raw/compressed
    view: overhead
    # device: /dev/video2

arms:
  main:
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
    state: /follower/joint_states
    action: /follower/forward_controller/commands
    # The command has no names: this is the order in follower_controllers.yaml.
    action_joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
    # To drive from here instead, stop its teleop node and see docs/teleoperation.md.
    # leader:
    #   topic: /leader/joint_states
    #   command_type: Float64MultiArray
    #   max_speed: SPEED
    #   limits: {shoulder_pan: [LOW, HIGH], ...}   # each joint, from your calibration

sensors:
  leader: {topic: /leader/joint_states}

# The keyboard always works: space is advance, f is fail, u is undo. More: docs/inputs.md.
# inputs:
#   - {type: pedal, bindings: {A: advance, B: fail, C: undo}}
#   - {type: joy, topic: /joy, bindings: {0: advance, 1: fail, 2: undo}}
