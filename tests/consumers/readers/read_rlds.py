"""In the TensorFlow environment: ROOT OUT.npz saves what tensorflow-datasets gives."""

import sys
from collections import defaultdict

import numpy as np
import tensorflow_datasets as tfds

root, out = sys.argv[1:]
RENAMED = {"language_instruction": "task", "timing_true_ns": "true_ns"}
in_order = tfds.ReadConfig(interleave_cycle_length=1)
dataset = tfds.builder_from_directory(root).as_dataset(split="train", read_config=in_order)
seen = defaultdict(list)
for index, episode in enumerate(tfds.as_numpy(dataset)):
    for step in episode["steps"]:
        step |= step.pop("observation") | {"episode_id": episode["episode_metadata"]["episode_id"]}
        for key, value in step.items():
            if key.startswith(("image_", "depth_")):
                value = value[..., 0] if key.startswith("depth_") else value
                key = key.replace("_", ".", 1)
            value = value.decode() if isinstance(value, bytes) else value
            seen[f"{index}/{RENAMED.get(key, key)}"].append(value)
np.savez(out, **seen)
