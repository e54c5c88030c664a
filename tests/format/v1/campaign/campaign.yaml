name: kitchen
tasks:
  cube_to_bowl:
    instruction: Put the {object} in the bowl
    start_state: The bowl is empty
    success: The {object} is in the bowl
    reset: Take it out
    target: {episodes: 10}
    segments:
      - {name: approach, instruction: "Move above the {object}"}
      - {name: grasp, instruction: "Grasp the {object}"}
      - {name: place, instruction: Put it in the bowl, optional: true}
failure_causes: [slip, misgrasp]
conditions:
  object: [crème brûlée, sponge]
eval: {share: 0.5, by: operator}
reviewers: {r1: [annotator, task_expert]}
require: [calibration]
quality:
  checks: {coverage: off}
