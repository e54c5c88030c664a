# The campaign of `teleop demo`. Its episodes are simulated.
name: simulated_demo
tasks:
  cube_to_bowl:
    instruction: Put the {object} in the bowl
    start_state: The arm is at home, and the {object} is on the table beside the bowl
    success: The {object} lies in the bowl, and the arm is back at home
    reset: Put the {object} back on the table, at a new place and angle
    target: {episodes: 30}
    segments:
      - {name: approach, instruction: "Move the gripper down to the {object}"}
      - {name: grasp, instruction: "Grasp the {object} and lift it"}
      - {name: place, instruction: "Put the {object} in the bowl"}
failure_causes: [slip, misgrasp, collision, human_interruption]
conditions:
  object: [red cube]
