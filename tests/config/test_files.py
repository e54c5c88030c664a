import codecs
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segment_marker.errors import TeleopError
from teleop_recorder.config.edit_inputs import save_input
from teleop_recorder.config.files import load
from teleop_recorder.config.protocol import Protocol
from teleop_recorder.config.rig import Rig, load_rig

RIG = """\
name: café
fps: 30
cameras:
  wrist: {topic: /wrist/image_raw/compressed, view: wrist}
  head: {topic: /head/image_raw, view: egocentric}
  overhead_left: {topic: /overhead/left/image_raw, view: overhead}
  overhead_right: {topic: /overhead/right/image_raw, view: overhead, stereo_with: overhead_left}
arms:
  main:
    joints: [shoulder, elbow, gripper]
    state: /follower/joint_states
    action: /follower/commands
sensors:
  wrist_force: {topic: /wrist/wrench}
inputs:
  - {type: joy, topic: /joy, bindings: {0: advance, 1: fail, 4: "cause:slip", 7: stop}}
"""
CAMPAIGN = """\
name: kitchen
tasks:
  cube_to_bowl:
    instruction: Put the {object} in the bowl
    segments:
      - {name: approach, instruction: "Move above the {object}"}
      - {name: place, instruction: Put it in the bowl}
failure_causes: [slip, misgrasp]
conditions:
  object: [red cube, sponge, "{object}"]
  lamp: [on, no, 007, 1.50]
eval: {share: 0.1, by: Lamp}
"""


@pytest.fixture
def read(tmp_path):
    def read(content, model=Rig):
        path = tmp_path / "file.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, model)

    return read


def problems(read, content, model=Rig):
    with pytest.raises(TeleopError) as caught:
        read(content, model)
    return [line.partition("file.yaml")[2] for line in str(caught.value).splitlines()]


def test_streams_have_the_rigs_names(read):
    rig = read(RIG)
    topics = {stream.name: stream.topic for stream in rig.streams()}
    assert topics["wrist.info"] == "/wrist/camera_info"
    assert topics["main.action"] == "/follower/commands"
    assert [stream.name for stream in rig.streams() if stream.matched] == [
        *rig.cameras,
        "main.state",
    ]
    assert rig.actions == "native"
    assert Rig.model_validate(rig.model_dump(mode="json", exclude_none=True)) == rig


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + RIG.replace("\n", "\r\n").encode(),
        RIG.encode("utf-16"),
        RIG.replace("é", "e\u0301"),
        RIG.replace("view: wrist", "view: WRIST")
        .replace(": joy,", ": Joy,")
        .replace("advance", "Advance"),
        "---\n" + RIG + "source:\n\n\n",
        RIG.replace("left: {", "left: &top {").replace("view: overhead, st", "<<: *top, st"),
        RIG.replace("fps: 30", "fps:\t30\t# rows").replace("main:", "main:\t"),
        RIG.replace("elbow", "elbow\u200b"),
    ],
    ids=["windows", "utf-16", "decomposed", "case", "empty key", "anchors", "tabs", "pasted"],
)
def test_a_file_as_people_save_it_is_the_same_rig(read, saved):
    assert read(saved) == read(RIG)


def test_every_problem_is_reported_at_once(read):
    wrong = RIG.replace("fps: 30", "fps: fast\nname: again\nsensor: 1").replace(
        "egocentric", "egocentrik"
    )
    assert sorted(problems(read, wrong.replace("topic: /wrist/wrench", "topik: /w"))) == [
        ":16: sensors.wrist_force.topic: is required",
        ":16: sensors.wrist_force.topik: unknown key; did you mean 'topic'?",
        ":2: fps: should be a valid number, not 'fast'",
        ":3: name: appears twice",
        ":4: sensor: unknown key; did you mean 'sensors'?",
        ":7: cameras.head.view: 'egocentrik' is not a choice; did you mean 'egocentric'?",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("- a", "mapping"),
        ("name: a\n\tfps: 3", "not valid YAML"),
        ("arms:\n\tmain: 3", "indented with a tab"),
        ("name: a\n---\nname: b", "single document"),
        ("name: {{a}}", "quote text"),
        (RIG.replace("café", "café no. #2"), "name: YAML cuts it at '#'"),
        ("<<: 3", "takes a mapping"),
        (RIG.replace("view: wrist", "latency_ms: 12,5"), "wrist.5: has no value; inside { } quote"),
        (RIG.replace("cameras:", "cameras:\n  side:"), "cameras.side.topic: is required"),
        (RIG.replace("arms:", "arms:\n  left:"), "arms.left: has no value"),
        (RIG + "sensorz:", "did you mean 'sensors'?"),
        (RIG.replace(" wrist:", " é:").replace(" head:", " e\u0301:"), "appears twice"),
        (RIG.replace("fps: 30", "fps: 1e-300"), "fps"),
        (RIG.replace("elbow", ",".join(f"j{n}" for n in range(300))), "at most 256 entries"),
        ("".join(f"k{n}: 1\n" for n in range(100)), "and 81 more"),
        ("name:\u00a0a\nfps: 3", "line 1 has a no-break space"),
        (b"name: caf\xe9", "not UTF-8"),
        ("name: a", "at least one camera or arm"),
        (RIG.replace("with: overhead_left", "with: overhead_lft"), "did you mean 'overhead_left'?"),
        (RIG.replace("fps: 30", "fps: .nan"), "fps"),
        ("#" * 300_000, "limit"),
        ("a: " + "[" * 100_000, "limit"),
        ("a: &a [*a]", "limit"),
        ("a: " + "[" * 33 + "]" * 33, "limit"),
        (
            reduce(
                lambda inner, n: f"&m{n} {{<<: [{inner}{f', *m{n - 1}' * 9}]}}",
                range(1, 12),
                "&m0 {a: 1}",
            ),
            "limit",
        ),
        ("".join(f"k{n}: &k{n} [{f'*k{n - 1},' * 9 if n else 1}]\n" for n in range(12)), "limit"),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_bad_input_names_its_cause(read, content, cause):
    assert cause in "".join(problems(read, content))


def test_an_anchor_that_overrides_a_merge_can_be_used_again(read):
    arms = "arms:\n  a: &a {joints: [j], state: /a}\n  b: &b {<<: *a, state: /b}\n  c: *b\n"
    rig = read(f"name: a\n{arms}")
    assert [arm.state[0].topic for arm in rig.arms.values()] == ["/a", "/b", "/b"]


def test_names_may_be_in_any_script_or_look_like_other_values(read):
    names = ["कैमरा", "on", "007", "null"]
    rig = read("name: 1.0\ncameras:\n" + "".join(f"  {x}: /c{n}\n" for n, x in enumerate(names)))
    assert (rig.name, list(rig.cameras)) == ("1.0", names)


def test_a_comma_does_not_cut_an_instruction_short(read):
    (problem,) = problems(read, CAMPAIGN.replace("Put it in", "Lift it, put it in"), Protocol)
    assert problem.startswith(":7: tasks.cube_to_bowl.segments.1.put it in the bowl: has no value")


def test_a_path_under_an_unknown_user_stays_as_typed(read, tmp_path):
    rig = read(RIG + "  - {type: pedal, path: ~nobody-here/pedal}")
    assert rig.inputs[1].path == str(tmp_path / "~nobody-here/pedal")


def test_a_file_that_cannot_be_edited_is_left_alone(tmp_path):
    path = tmp_path / "rig.yaml"
    path.write_bytes(saved := RIG.encode("utf-16"))
    with pytest.raises(TeleopError, match="only as UTF-8"):
        save_input(path, {"type": "pedal"})
    assert path.read_bytes() == saved


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(TeleopError, match=r"rig\.yaml: No such file"):
        load_rig(tmp_path / "rig.yaml")


@given(
    at=st.integers(0, len(RIG)),
    cut=st.integers(0, 20),
    text=st.text("{}[]:,-&*!\"'\n #~0a", max_size=4),
)
def test_no_slip_of_the_keyboard_gives_a_traceback(tmp_path_factory, at, cut, text):
    path = tmp_path_factory.getbasetemp() / "slip.yaml"
    path.write_text(RIG[:at] + text + RIG[at + cut :])
    try:
        assert load_rig(path).streams()
    except TeleopError as error:
        assert str(error).startswith(str(path))


def test_conditions_stay_as_typed_and_fill_the_instructions(read):
    protocol = read(CAMPAIGN, Protocol)
    assert protocol.conditions["lamp"] == ("on", "no", "007", "1.50")
    assert protocol.eval.by == "lamp"
    script = protocol.script("CUBE_to_bowl", protocol.read_conditions(["Object= RED cube"]))
    assert script.instruction == "Put the red cube in the bowl"
    assert [step.instruction for step in script.steps] == [
        "Move above the red cube",
        "Put it in the bowl",
    ]
    assert (
        protocol.script("cube_to_bowl", {"object": "{object}"}).instruction.count("{object}") == 1
    )


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([], "needs the condition {object}"),
        (["object"], "key=value"),
        (["objet=sponge"], "did you mean 'object'"),
        (["object=spong"], "did you mean 'sponge'"),
        (["object=sponge", "object=red cube"], "both"),
    ],
)
def test_wrong_conditions_prevent_the_start(read, pairs, cause):
    protocol = read(CAMPAIGN, Protocol)
    with pytest.raises(TeleopError) as caught:
        protocol.script("cube_to_bowl", protocol.read_conditions(pairs))
    assert cause in str(caught.value)


def test_a_placeholder_must_be_a_condition(read):
    assert problems(
        read, CAMPAIGN.replace("above the {object}", "above the {objct}"), Protocol
    ) == [
        ":6: tasks.cube_to_bowl.segments.0.instruction: {objct} is not a condition; "
        "did you mean 'object'?"
    ]
