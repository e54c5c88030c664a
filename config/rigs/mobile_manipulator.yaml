# An arm on a differential drive under ros2_control, with a lidar. Put in your own joint and
# controller names. This moves nothing. Every key is described in docs/rigs.md.
name: mobile_manipulator
fps: 30

cameras:
  head:
    topic: /head/camera/color/image_raw
    view: egocentric
    depth: /head/camera/aligned_depth_to_color/image_raw
    # driver: realsense2_camera   # if you do not start it yourself

arms:
  main:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6]
    state: /joint_states
    action: /arm_controller/joint_trajectory
  base:                           # its two "joints" are speeds: m/s and rad/s
    joints: [base_linear, base_angular]
    state:
      - {topic: /diff_drive_controller/odom, field: twist.twist.linear.x, joints: [base_linear]}
      - {topic: /diff_drive_controller/odom, field: twist.twist.angular.z, joints: [base_angular]}
    action:                       # a TwistStamped; for a Twist, the fields are linear.x, angular.z
      - {topic: /diff_drive_controller/cmd_vel, field: twist.linear.x, joints: [base_linear]}
      - {topic: /diff_drive_controller/cmd_vel, field: twist.angular.z, joints: [base_angular]}

sensors:
  lidar: {topic: /scan, required: true}
  imu: {topic: /imu_sensor_broadcaster/imu}

# The keyboard always works: space is advance, f is fail, u is undo. More: docs/inputs.md.
# inputs:
#   - {type: pedal, bindings: {A: advance, B: fail, C: undo}}
#   - {type: joy, topic: /joy, bindings: {0: advance, 1: fail, 2: undo}}
