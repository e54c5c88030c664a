"""In a LeRobot environment: save what LeRobotDataset gives, for each ROOT BACKEND OUT.npz."""

import sys
from collections import defaultdict

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

RENAMED = {"observation.state": "state", "timing.true_ns": "true_ns"}


def read(root, backend, out):
    dataset = LeRobotDataset("local/export", root=root, video_backend=backend)
    seen = defaultdict(list)
    for index in range(len(dataset)):
        item = dataset[index]
        if "language_persistent" in item:
            from lerobot.datasets.language_render import active_at

            # From the format's own place, and not from our plain column.
            said = item.pop("language_persistent")
            now = item["timestamp"].item()
            item["subtask"] = active_at(now, persistent=said, style="subtask")["content"]
            item["interjection"] = "".join(each["content"] for each in item.pop("language_events"))
        for key, value in item.items():
            name, value = RENAMED.get(key, key), np.asarray(value)
            if key.endswith(".depth") and key in dataset.meta.camera_keys:
                name, value = f"depth.{key.split('.')[2]}", value[0]
            elif key in dataset.meta.camera_keys:
                name = key.replace("observation.images", "image")
                value = (value.transpose(1, 2, 0) * 255).round().astype(np.uint8)
            seen[f"{int(item['episode_index'])}/{name}"].append(value)
    np.savez(out, **seen)


for start in range(1, len(sys.argv), 3):
    read(*sys.argv[start : start + 3])
