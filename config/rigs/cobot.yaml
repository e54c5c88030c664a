# An arm under ros2_control, with the names of the Universal Robots driver. This records whatever
# commands the controller and moves nothing. Every key is described in docs/rigs.md.
name: cobot
fps: 30
# To record an arm guided by hand, set this and remove `action` and `action_joints`:
# source: kinesthetic

cameras:
  wrist:
    topic: /camera/camera/color/image_raw
    view: wrist
    # driver: realsense2_camera   # if you do not start it yourself

arms:
  main:
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
             wrist_1_joint, wrist_2_joint, wrist_3_joint]
    state: /joint_states
    # Or a trajectory controller's topic, such as /joint_trajectory_controller/joint_trajectory.
    action: /forward_position_controller/commands
    # The command has no names. Compare with: ros2 param get /forward_position_controller joints
    action_joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
                    wrist_1_joint, wrist_2_joint, wrist_3_joint]
    # pose: /tcp_pose_broadcaster/pose
    # To drive from here, see docs/teleoperation.md.
    # leader:
    #   topic: /leader/joint_states
    #   command_type: Float64MultiArray
    #   max_speed: SPEED
    #   limits: {shoulder_pan_joint: [LOW, HIGH], ...}   # each joint, for your cell

sensors:
  wrist_force: {topic: /force_torque_sensor_broadcaster/wrench}

# The keyboard always works: space is advance, f is fail, u is undo. More: docs/inputs.md.
# inputs:
#   - {type: pedal, bindings: {A: advance, B: fail, C: undo}}
#   - {type: joy, topic: /joy, bindings: {0: advance, 1: fail, 2: undo}}
