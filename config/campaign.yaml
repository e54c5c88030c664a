# What to collect: the tasks, the words for them, and what varies.
# A running session keeps the tasks and conditions that it was launched with.
name: kitchen

tasks:
  cube_to_bowl:
    # {object} is filled in from the conditions below.
    instruction: Put the {object} in the bowl
    # The briefing, shown between episodes. Each line is optional.
    start_state: The arm is at rest, with the object and the empty bowl in reach
    success: The object lies in the bowl, and the gripper is clear of it
    reset: Put the object back on the table, somewhere new
    # How much to collect: {episodes: N} or {hours: H}.
    # target: {episodes: 50}
    # The operator presses `advance` to begin each segment. Without segments, a task is one.
    # Quote text that begins with { or holds a colon or, between braces, a comma.
    segments:
      - {name: approach, instruction: "Move above the {object}"}
      - {name: grasp, instruction: "Grasp the {object}"}
      - {name: place, instruction: Put it in the bowl}
      # Holding `advance` passes over an optional segment, or leaves a `repeat: any`.
      # `repeat` can be a count too, and `repeat_from: NAME` begins each round further back.
      # - {name: nudge, instruction: Push it to the middle, optional: true, repeat: any}

# The operator picks one for each failure; `other` is always offered too.
failure_causes: [slip, misgrasp, collision, human_interruption]

# What varies between episodes. Say how the scene is set with --condition KEY=VALUE.
conditions:
  object: [red cube, sponge]
  lighting: [bright, dim]

# With quotas, the operator is told what to set up next, and when to stage a failure.
# quotas:
#   targets:
#     - {over: [object, lighting], episodes: 10}   # of each combination
#   slow: [lighting]                               # changed rarely
#   failure_band: [15%, 25%]

# Hold episodes out for evaluation, by episode, operator, day or a condition.
# eval: {share: 0.1, by: episode}

# Who reviews what: annotator, task_expert or engineer.
# reviewers: {r1: [annotator, task_expert], r2: engineer}

# What the trial episode must have, beyond images, state, action and language.
# require: [calibration]

# The gate's limits need no tuning, but each can be changed.
# quality:
#   timing: {gap_warn_ms: 80}
