# A Franka FR3 with its hand, under gello_software's ROS 2 packages with no namespace. Start those
# first: their controller follows GELLO, and this moves nothing. Keys: docs/rigs.md.
name: franka_gello
embodiment: franka_fr3
fps: 30
base_frame: fr3_link0

cameras:
  wrist:
    topic: /camera/camera/color/image_raw
    view: wrist
    # depth: /camera/camera/aligned_depth_to_color/image_raw
    # driver: realsense2_camera   # if you do not start it yourself

arms:
  main:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7,
             fr3_finger_joint1]
    state:
      - /franka/joint_states
      - {topic: /franka_gripper/joint_states, joints: [fr3_finger_joint1]}
    action:
      - /gello/joint_states
      # GELLO sends 0 to 1 of the full opening, and one finger travels 0.04 m.
      - topic: /gripper/gripper_client/target_gripper_width_percent
        field: data
        joints: [fr3_finger_joint1]
        scale: 0.04
    # pose: tf:fr3_hand_tcp       # needs a full ROS 2

# The keyboard always works: space is advance, f is fail, u is undo. More: docs/inputs.md.
# inputs:
#   - {type: pedal, bindings: {A: advance, B: fail, C: undo}}
#   - {type: joy, topic: /joy, bindings: {0: advance, 1: fail, 2: undo}}
