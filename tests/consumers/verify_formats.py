"""Each format in the program that trains on it. `make test-consumers` installs and runs them."""

import json
import re

import numpy as np
import pytest

from teleop_recorder.export.options import Options
from tests.export import cases, readers
from tests.export.cases import export
from tests.support import synthetic as made

CASES = {"mixed": cases.check_mixed, "colours": cases.check_colours}


@pytest.mark.parametrize(
    ("form", "video"),
    [
        ("lerobot", "h264"),
        ("lerobot", "av1"),
        ("lerobot", "copy"),
        ("lerobot-v2", "h264"),
        ("lerobot-v2", "copy"),
    ],
)
def test_lerobot_decodes_the_right_frames(mixed, colours, read, out, form, video):
    export(mixed, out / "mixed", Options(form, video))
    export(colours, out / "colours", Options(form, video))
    jobs = [(out / case, backend) for case in CASES for backend in ("torchcodec", "pyav")]
    for (root, _), episodes in zip(jobs, read(form, *jobs), strict=True):
        CASES[root.name](episodes)


def test_lerobot_reads_depth_images_and_interjections(mixed, read, out):
    export(mixed, out, Options(depth_images=True))
    (episodes,) = read("lerobot", (out, "torchcodec"))
    cases.check_mixed(episodes)
    assert episodes[2]["interjection"][12] == "Gently, it's «wet»"


@pytest.mark.parametrize("form", ["lerobot", "lerobot-v2"])
def test_lerobot_reads_past_1024_seconds(campaign, read, out, form):
    # A slow rate keeps this quick, and one with no exact binary period shows the rounding.
    rig = {"name": "slow", "fps": 0.9, "cameras": {"c": "/c/compressed"}}
    streams = {"c": made.camera(rate=9, phase=made.ROLL)}
    for seconds in (600, 600, 1100):
        made.add_episode(campaign, rig, seconds=seconds, streams=streams)
    export(campaign, out, Options(form))
    (episodes,) = read(form, (out, "torchcodec"))
    numbers = [made.number_of(x) for each in episodes for x in each["image.c"]]
    assert numbers == [10 * row for rows in (540, 540, 990) for row in range(rows)]


@pytest.mark.parametrize("form", ["lerobot", "lerobot-v2"])
def test_a_small_policy_trains(mixed, run, out, form):
    export(mixed, out, Options(form))
    policy = "type=act device=cpu push_to_hub=false dim_model=32 n_heads=2 dim_feedforward=32"
    policy += " n_encoder_layers=1 n_vae_encoder_layers=1 chunk_size=10 n_action_steps=10"
    policy += " pretrained_backbone_weights=null optimizer_lr=1e-3"
    training = "steps=12 batch_size=4 log_freq=1 num_workers=1 save_checkpoint=false"
    done = run(
        form,
        "lerobot-train",
        "--dataset.repo_id=local/export",
        f"--dataset.root={out}",
        *(f"--policy.{each}" for each in policy.split()),
        *(f"--{each}" for each in training.split()),
    )
    losses = [float(each) for each in re.findall(r" loss:(\S+)", done.stdout + done.stderr)]
    assert len(losses) == 12 and np.isfinite(losses).all() and losses[-1] < losses[0]


@pytest.mark.parametrize("form", ["lerobot", "lerobot-v2"])
def test_lerobot_doctor_finds_no_fault(mixed, run, out, form):
    export(mixed, out, Options(form))
    checks = json.loads(run("lerobot", "lerobot-doctor", out, "--json").stdout)["checks"]
    verdicts = {each["name"]: each["severity"] for each in checks}
    assert "FAIL" not in verdicts.values(), checks
    for word in ("Metadata", "Temporal", "Video", "Consistency", "Portability"):
        assert {value for name, value in verdicts.items() if word in name} == {"PASS"}, checks


@pytest.mark.parametrize("case", CASES)
def test_tensorflow_datasets_reads_rlds(request, read, out, case):
    export(request.getfixturevalue(case), out, Options("rlds"))
    (episodes,) = read("rlds", (out,))
    CASES[case](episodes)
    assert (
        episodes[0]["is_first"][0] and episodes[0]["is_last"][-1] == episodes[0]["reward"][-1] == 1
    )


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("video", ["rgb", "copy"])
def test_h5py_reads_it_as_act_does(request, out, video, case):
    export(request.getfixturevalue(case), out, Options("hdf5", video))
    CASES[case](readers.hdf5(out))


@pytest.mark.parametrize("form", ["lerobot", "lerobot-v2", "rlds"])
def test_annotated_and_plain_episodes_load_together(annotated, read, out, form):
    export(annotated, out, Options(form, recipe="all"))
    (episodes,) = read(form, (out,) if form == "rlds" else (out, "torchcodec"))
    cases.check_annotated(episodes)
