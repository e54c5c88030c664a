# Two-arm ALOHA under Interbotix/aloha. Start its bring-up and teleoperation first, and source its
# workspace here too, for interbotix_xs_msgs. This moves nothing. Keys: docs/rigs.md.
name: aloha
embodiment: aloha
fps: 50

cameras:                          # raw images, stored as JPEG
  cam_high: {topic: /cam_high/camera/color/image_rect_raw, view: overhead, compress: true}
  cam_left_wrist: {topic: /cam_left_wrist/camera/color/image_rect_raw, view: wrist, compress: true}
  cam_right_wrist: {topic: /cam_right_wrist/camera/color/image_rect_raw, view: wrist, compress: true}
  # Its 2.0 branch names them camera_high, camera_wrist_left, camera_wrist_right and camera_low.
  # The stationary kit has a fourth:
  # cam_low: {topic: /cam_low/camera/color/image_rect_raw, compress: true}

arms:                             # a gripper is its motor's angle, in state and action alike
  left:
    joints: [waist, shoulder, elbow, forearm_roll, wrist_angle, wrist_rotate, gripper]
    state: /follower_left/joint_states
    action:
      - topic: /follower_left/commands/joint_group
        field: cmd
        joints: [waist, shoulder, elbow, forearm_roll, wrist_angle, wrist_rotate]
      - {topic: /follower_left/commands/joint_single, field: cmd, joints: [gripper]}
  right:
    joints: [waist, shoulder, elbow, forearm_roll, wrist_angle, wrist_rotate, gripper]
    state: /follower_right/joint_states
    action:
      - topic: /follower_right/commands/joint_group
        field: cmd
        joints: [waist, shoulder, elbow, forearm_roll, wrist_angle, wrist_rotate]
      - {topic: /follower_right/commands/joint_single, field: cmd, joints: [gripper]}

sensors:
  leader_left: {topic: /leader_left/joint_states}
  leader_right: {topic: /leader_right/joint_states}

# The keyboard always works: space is advance, f is fail, u is undo. More: docs/inputs.md.
# inputs:
#   - {type: pedal, bindings: {A: advance, B: fail, C: undo}}
#   - {type: joy, topic: /joy, bindings: {0: advance, 1: fail, 2: undo}}
