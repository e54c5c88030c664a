"""Settings, finding and decoding pedals, and editing the rig file."""

import os
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segment_marker.errors import TeleopError
from segment_marker.inputs import discovery, pedal
from segment_marker.inputs.keycodes import CODES
from segment_marker.inputs.settings import Input
from teleop_recorder.config.edit_inputs import save_input
from teleop_recorder.config.rig import Rig, load_rig

RIG = "name: bench\ncameras: {wrist:   /wrist}  # keep me\n"
A, B, C = 30, 48, 46


def key(code, value, at_ns=0):
    """What a USB keyboard gives: the scan code, the key and a report."""
    time = divmod(at_ns // 1000, 10**6)
    parts = ((4, 4, 0x70004), (1, code, value), (0, 0, 0))
    return b"".join(struct.pack("llHHi", *time, *part) for part in parts)


def rig_with(tmp_path, text):
    (tmp_path / "rig.yaml").write_bytes(text.encode())
    return tmp_path / "rig.yaml"


def test_every_kind_of_input_survives_being_stored(tmp_path):
    inputs = """inputs:
  - {type: Pedal, usb_id: 3553:B001, bindings: {key_a: solo, 1: STOP}}
  - {type: joy, bindings: {0: advance, "axes[5] < -0.5": "cause:slip"}}
  - {type: topic, topic: /go, action: advance}
  - {type: keyboard, bindings: {enter: advance}}
"""
    rig = load_rig(rig_with(tmp_path, RIG + inputs))
    assert Rig.model_validate(rig.model_dump(mode="json")) == rig
    assert rig.inputs[0].buttons == {"A": "solo", "1": "stop"}
    assert rig.inputs[1].buttons == {"buttons.0": "advance", "axes.5<-0.5": "cause:slip"}
    assert [each.topics for each in rig.inputs] == [(), ("/joy",), ("/go",), ()]
    assert rig.inputs[1].causes == {"slip"}


def test_mistakes_are_named_by_key(tmp_path):
    inputs = """inputs:
  - {type: joy, bindings: {0: advanse}}
  - {type: pedal, topic: /joy, bindings: {SPACEE: fail, A: undo, KEY_A: stop}}
  - {type: topic}
"""
    with pytest.raises(TeleopError) as error:
        load_rig(rig_with(tmp_path, RIG + inputs))
    for part in (
        "mean 'advance'",
        "1.topic: does not",
        "mean 'SPACE'",
        "same button",
        "2.topic: is",
    ):
        assert part in str(error.value)


def test_key_codes_are_the_kernels():
    known = pytest.importorskip("evdev.ecodes").ecodes
    assert {name: known.get(f"KEY_{name}", known.get(name)) for name in CODES} == CODES


@given(st.lists(st.integers(0, 300)))
def test_events_are_the_same_however_the_bytes_are_cut(cuts):
    data = key(A, 1, 5000) + key(A, 2, 6000) * 2 + key(A, 0, 7000) + key(B, 2) + key(B, 0)
    edges, decoder = [0, *sorted(cuts), len(data)], pedal.EventDecoder()
    events = [e for n in range(len(edges) - 1) for e in decoder.feed(data[edges[n] : edges[n + 1]])]
    assert events == [("A", "down", 5000), ("A", "up", 7000)]


def test_an_overflow_in_the_kernel_releases_the_keys():
    data = key(A, 1) + struct.pack("llHHi", 0, 0, 0, 3, 0) + key(B, 1) + key(C, 1)
    changes = [event[:2] for event in pedal.EventDecoder().feed(data)]
    assert changes == [("A", "down"), ("A", "lost"), ("C", "down")]


def test_only_the_pedals_key_nodes_are_chosen(tmp_path, monkeypatch):
    monkeypatch.setattr(discovery, "SYSFS", tmp_path)

    def plug(number, name, usb_id, keys="e080ffdf01cfffff fffffffffffffffe"):
        values = (name, *usb_id.split(":"), keys)
        for part, value in zip(
            ("name", "id/vendor", "id/product", "capabilities/key"), values, strict=True
        ):
            (path := tmp_path / f"event{number}/device" / part).parent.mkdir(
                parents=True, exist_ok=True
            )
            path.write_text(value + "\n")

    def find(**settings):
        return [p.name for p in discovery.find_pedal(Input(type="pedal", **settings), [A, B, C])]

    plug(0, "USB Keyboard", "046d:c31c")
    with pytest.raises(TeleopError, match="No pedal is plugged in"):
        find()
    plug(1, "PCsensor FootSwitch Keyboard", "3553:b001")
    plug(2, "PCsensor FootSwitch Mouse", "3553:b001", "70000 0 0 0 0")
    plug(3, "PCsensor FootSwitch", "3553:b001")
    assert find() == find(name="footswitch") == find(usb_id="3553:b001") == ["event1", "event3"]
    with pytest.raises(TeleopError, match="Several devices"):
        find(name="keyboard")


def test_permission_denied_names_the_udev_rule(tmp_path):
    os.mkfifo(tmp_path / "pedal", 0)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Root can read anything.
    try:
        with pytest.raises(TeleopError, match="permission denied; install 70-teleop-pedal"):
            pedal.open_grabbed(tmp_path / "pedal")
    finally:
        os.seteuid(user)


def test_a_path_that_is_no_input_device_is_refused(tmp_path):
    with pytest.raises(TeleopError, match="not an input device"):
        pedal.open_grabbed(rig_with(tmp_path, RIG))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_saving_bindings_keeps_everything_else(tmp_path, ending):
    old = "inputs:  # buttons\n  - {type: joy, bindings: {0: advance, 7: stop}}  # pad\n"
    head, tail = "\ufeff# top\n" + RIG, "\n# the rate\nfps:    30\n"
    path = rig_with(tmp_path, (head + old + tail).replace("\n", ending))
    save_input(path, {"type": "joy", "topic": "/joy", "bindings": {2: "advance"}})
    save_input(path, {"type": "pedal", "bindings": {"F13": "solo"}})
    text = path.read_bytes().decode()
    assert text.startswith(head.replace("\n", ending)) and text.endswith(f"fps:    30{ending}")
    assert all(comment in text for comment in ("# buttons", "# pad", "# the rate"))
    pad, foot = load_rig(path).inputs
    assert (pad.buttons, foot.buttons) == (
        {"buttons.7": "stop", "buttons.2": "advance"},
        {"F13": "solo"},
    )
