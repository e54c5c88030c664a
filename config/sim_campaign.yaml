# The campaign of `teleop demo`. Its episodes are simulated.
name: simulated_demo
tasks:
  cube_to_bowl:
    instruction: Put the {object} in the bowl
    segments:
      - {name: approach, instruction: "Move the gripper down to the {object}"}
      - {name: grasp, instruction: "Grasp the {object} and lift it"}
      - {name: place, instruction: "Put the {object} in the bowl"}
failure_causes: [slip, misgrasp, collision, human_interruption]
conditions:
  object: [red cube]
