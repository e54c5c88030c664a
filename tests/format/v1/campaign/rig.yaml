name: tiny
fps: 10
cameras:
  wrist:
    topic: /left_wrist/image_raw/compressed
    view: wrist
    calibration: wrist.yaml
    extrinsics: {parent: base_link, xyz: [0, 0.04, 0.02], rpy: [0, 0, 3.1416]}
    latency_ms: 5
arms:
  main:
    joints: [waist, shoulder, elbow, gripper]
    state: /left/follower/joint_states
    action: /left/follower/commands
    leader:
      topic: /left/leader/joint_states
      max_speed: 3
      limits: {waist: [-2, 2], shoulder: [-2, 2], elbow: [-2, 2], gripper: [0, 1]}
inputs:
  - {type: joy, topic: /joy, bindings: {0: advance, 1: fail, 2: undo}}
