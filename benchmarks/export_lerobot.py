"""LeRobot's own writer, for export_speed.py. It runs in LeRobot's environment.

    export_lerobot.py JPEGS.npz OUT EPISODES ROWS CAMERAS [CRF]

With a CRF it streams to x264 `ultrafast`; without, it keeps its defaults. It prints the seconds
taken, which leave out its imports and loading the JPEGs.
"""

import sys
import time

import cv2
import numpy as np
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset


def main(source, out, episodes, rows, cameras, crf=None):
    jpegs = list(np.load(source).values())
    keys = [f"observation.images.cam{number}" for number in range(int(cameras))]
    image = {"dtype": "video", "shape": (480, 640, 3), "names": ["height", "width", "channels"]}
    joints = {"dtype": "float32", "shape": (6,), "names": None}
    features = {key: dict(image) for key in keys} | {"observation.state": joints, "action": joints}
    settings = {}
    if crf:
        encoder = RGBEncoderConfig(vcodec="h264", preset="ultrafast", crf=int(crf), g=2)
        settings = {"rgb_encoder": encoder, "streaming_encoding": True, "encoder_threads": 1}
    began = time.perf_counter()
    dataset = LeRobotDataset.create("local/bench", 30, features, root=out, **settings)
    for _ in range(int(episodes)):
        for row in range(int(rows)):
            state = np.full(6, row / 100, np.float32)
            frame = {"task": "Move", "observation.state": state, "action": state}
            for key in keys:
                frame[key] = cv2.imdecode(jpegs[row % len(jpegs)], cv2.IMREAD_COLOR_RGB)
            dataset.add_frame(frame)
        dataset.save_episode()
    dataset.finalize()
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
