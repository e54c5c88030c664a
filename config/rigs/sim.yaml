# The simulated rig. The simulation reads its topics and camera mounts from this file.
# Every topic is under /sim and every frame starts with sim_, so it meets no real robot's.
name: sim
source: simulation
embodiment: sim_arm
fps: 30
base_frame: sim_base
cameras:
  wrist:
    topic: /sim/wrist/image_raw/compressed
    view: wrist
    frame: sim_wrist_optical_frame
    extrinsics: {parent: sim_tool, xyz: [-0.06, 0, -0.09], rpy: [-0.4, 0, -1.570796327]}
    pose: /sim/wrist/pose   # with tf2_ros, `teleop demo` uses tf:sim_wrist_optical_frame
  head:
    topic: /sim/head/image_raw/compressed
    view: egocentric
    depth: /sim/head/depth/image_raw/compressedDepth
    frame: sim_head_optical_frame
    extrinsics: {parent: sim_base, xyz: [0.04, -0.44, 0.41], rpy: [-2.15, 0, -0.3]}
  overhead_left:
    topic: /sim/overhead/left/image_raw/compressed
    view: overhead
    frame: sim_overhead_left_optical_frame
    extrinsics: {parent: sim_base, xyz: [0.48, -0.03, 0.66], rpy: [-2.7, 0, 1.570796327]}
  overhead_right:
    topic: /sim/overhead/right/image_raw/compressed
    view: overhead
    stereo_with: overhead_left
    frame: sim_overhead_right_optical_frame
    extrinsics: {parent: sim_base, xyz: [0.48, 0.03, 0.66], rpy: [-2.7, 0, 1.570796327]}
arms:
  main:
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
    state: /sim/follower/joint_states
    action: /sim/follower/commands
    pose: /sim/follower/tool_pose   # with tf2_ros, `teleop demo` uses tf:sim_tool
    leader:
      topic: /sim/leader/joint_states
      command_type: JointState
      max_speed: 3.0
      limits:
        shoulder_pan: [-1.9, 1.9]
        shoulder_lift: [-1.2, 1.6]
        elbow_flex: [-1.5, 1.4]
        wrist_flex: [-0.5, 2.4]
        wrist_roll: [-2.0, 2.0]
        gripper: [0.0, 1.0]
sensors:
  wrist_force: {topic: /sim/wrist/wrench, rate: 100}
  wrist_imu: {topic: /sim/wrist/imu, rate: 100}
inputs:
  - type: joy
    topic: /sim/joy
    bindings:
      0: advance
      1: fail
      2: undo
      3: intervene
      4: "cause:slip"
      5: abort
      6: engage
      7: stop
      8: "cause:misgrasp"
      9: "cause:other"
