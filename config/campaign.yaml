# What to collect: the tasks, the words for them, and what varies.
name: kitchen

tasks:
  cube_to_bowl:
    # {object} is filled in from the conditions below.
    instruction: Put the {object} in the bowl
    # The operator presses `advance` to begin each segment. Without segments, a task is one.
    # Quote text that begins with { or holds a colon or, between braces, a comma.
    segments:
      - {name: approach, instruction: "Move above the {object}"}
      - {name: grasp, instruction: "Grasp the {object}"}
      - {name: place, instruction: Put it in the bowl}

# The operator picks one for each failure; `other` is always offered too.
failure_causes: [slip, misgrasp, collision, human_interruption]

# What varies between episodes. Say how the scene is set with --condition KEY=VALUE.
conditions:
  object: [red cube, sponge]
  lighting: [bright, dim]

# Hold episodes out for evaluation, by episode, operator, day or a condition.
# eval: {share: 0.1, by: episode}
