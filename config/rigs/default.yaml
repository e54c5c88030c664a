# What to record. Put in your own topics and joints, then check them with `teleop doctor`.
# Every key is described in docs/rigs.md.
name: bench
fps: 30                           # of the exported data
source: teleop                    # or kinesthetic, handheld, egocentric, simulation, deployment

cameras:                          # the first is the reference for synchronisation
  wrist:
    topic: /wrist/image_raw/compressed
    view: wrist                   # or egocentric, overhead, external
    # If nothing publishes it yet, give one of these (docs/cameras.md):
    # device: /dev/video0         # read by our own node; a URL or a video file works too
    # driver: usb_cam             # or v4l2_camera, realsense2_camera, any node or launch file
    # calibration: wrist.yaml     # relative to this file
    # extrinsics: {parent: tool0, xyz: [0, 0, 0.05], rpy: [0, 0, 0]}

arms:
  main:
    joints: [shoulder, elbow, gripper]
    state: /follower/joint_states
    action: /follower/commands    # JointState, JointTrajectory or Float64MultiArray; optional
    # As it stands, this records your own teleoperation and moves nothing. To drive the arm from
    # here, read docs/teleoperation.md and give the limits from your arm's data sheet.
    # leader:
    #   topic: /leader/joint_states
    #   command_type: JointState
    #   max_speed: SPEED
    #   limits: {shoulder: [LOW, HIGH], elbow: [LOW, HIGH], gripper: [LOW, HIGH]}

# sensors:                        # any message type
#   wrist_force: {topic: /wrist/wrench}

# The keyboard always works: space is advance, f is fail, u is undo. More: docs/inputs.md.
# inputs:
#   - {type: pedal, bindings: {A: advance, B: fail, C: undo}}
#   - {type: joy, topic: /joy, bindings: {0: advance, 1: fail, 2: undo}}
