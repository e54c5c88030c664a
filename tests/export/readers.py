"""Read each format by its specification, with none of the exporter's code."""

import json
import struct

import av
import cv2
import google_crc32c
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def load(path):
    return json.loads(path.read_text())


def released(out):
    return [each["id"] for each in load(out / "release.json")["episodes"]]


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def decode(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)


def frames_at(path, seconds):
    with av.open(str(path)) as file:
        frames = {frame.time: frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)}
    times = np.array(list(frames))
    nearest = [times[np.abs(times - each).argmin()] for each in seconds]
    assert np.abs(np.subtract(nearest, seconds)).max() < 1e-4
    return [frames[each] for each in nearest]


def table(root, folder="data"):
    return pa.concat_tables(map(pq.read_table, sorted((root / folder).glob("*/*.parquet"))))


def depth_files(root, index):
    return {
        f"depth.{path.parts[-3]}": [decode(x) for x in pq.read_table(path)["image"].to_pylist()]
        for path in root.glob(f"depth/*/*/episode_{index:06d}.parquet")
    }


def _lerobot_episode(root, rows, tasks, videos):
    seen = rows.to_pydict()
    assert set(seen) == {
        name
        for name, each in load(root / "meta/info.json")["features"].items()
        if each["dtype"] != "video"
    }
    seen |= {
        "task": [tasks[each] for each in seen["task_index"]],
        "state": seen["observation.state"],
        "true_ns": seen["timing.true_ns"],
    }
    for key, (path, start) in videos.items():
        times = np.add(seen["timestamp"], start)
        seen[key.replace("observation.images", "image")] = frames_at(root / path, times)
    return seen | depth_files(root, seen["episode_index"][0])


def _video_keys(info):
    return [key for key, each in info["features"].items() if each["dtype"] == "video"]


def lerobot(root):
    info, data = load(root / "meta/info.json"), table(root)
    tasks = pq.read_table(root / "meta/tasks.parquet")["task"].to_pylist()
    episodes = []
    for each in table(root, "meta/episodes").to_pylist():
        videos = {}
        for key in _video_keys(info):
            place = {name: each[f"videos/{key}/{name}"] for name in ("chunk_index", "file_index")}
            path = info["video_path"].format(video_key=key, **place)
            videos[key] = path, each[f"videos/{key}/from_timestamp"]
        rows = data[each["dataset_from_index"] : each["dataset_to_index"]]
        episodes.append(_lerobot_episode(root, rows, tasks, videos))
    return episodes


def lerobot_v2(root):
    info = load(root / "meta/info.json")
    tasks = {each["task_index"]: each["task"] for each in lines(root / "meta/tasks.jsonl")}
    episodes = []
    for index in range(info["total_episodes"]):
        place = {"episode_chunk": index // info["chunks_size"], "episode_index": index}
        videos = {
            k: (info["video_path"].format(video_key=k, **place), 0) for k in _video_keys(info)
        }
        rows = pq.read_table(root / info["data_path"].format(**place))
        episodes.append(_lerobot_episode(root, rows, tasks, videos))
    return episodes


def hdf5(root):
    """As ACT and ACT++ do: a stored JPEG goes through cv2.imdecode, and no channels are swapped."""
    episodes = []
    for index in range(len(list(root.glob("*.hdf5")))):
        with h5py.File(root / f"episode_{index}.hdf5", "r") as file:
            seen = {
                "task": [file.attrs["instruction"]],
                "state": file["/observations/qpos"][()],
                "qvel": file["/observations/qvel"][()],
                "action": file["/action"][()],
                "true_ns": file["/timing/true_ns"][()],
                "intervention": file["/intervention"][()],
                **{name: file[name].asstr()[()] for name in _TEXTS},
            }
            for name, images in file["/observations/images"].items():
                packed = file.attrs["compress"]
                seen[f"image.{name}"] = [cv2.imdecode(x, 1) if packed else x for x in images]
            for name, images in file.get("/observations/depth", {}).items():
                seen[f"depth.{name}"] = images[()]
        episodes.append(seen)
    return episodes


def _varints(data, at=0):
    value = shift = 0
    for end in range(at, len(data)):
        value, shift = value | (data[end] & 0x7F) << shift, shift + 7
        if data[end] < 0x80:
            yield value, end + 1
            value = shift = 0


def _fields(data):
    at = 0
    while at < len(data):
        size, start = next(_varints(data, at + 1))
        yield data[at] >> 3, data[start : start + size]
        at = start + size
    assert at == len(data)


def _checked(file, size):
    data, (stored,) = file.read(size), struct.unpack("<I", file.read(4))
    unmasked = (stored - 0xA282EAD8) % 2**32
    assert (unmasked >> 17 | unmasked << 15) % 2**32 == google_crc32c.value(data)
    return data


def _examples(path):
    with path.open("rb") as file:
        while file.peek(1):
            ((_, features),) = _fields(_checked(file, int.from_bytes(_checked(file, 8), "little")))
            example = {}
            for _, entry in _fields(features):
                (_, name), (_, feature) = _fields(entry)
                ((kind, content),) = _fields(feature)
                values = [value for _, value in _fields(content)]
                if kind == 2:
                    values = np.frombuffer(values[0], "<f4")
                elif kind == 3:
                    values = [value for value, _ in _varints(values[0])]
                example[name.decode().removeprefix("steps/")] = values
            yield example


def rlds(root):
    episodes = []
    for example in (each for path in sorted(root.glob("*.tfrecord-*")) for each in _examples(path)):
        length = len(example["is_first"])
        texts = {"task": "language_instruction", **{name: name for name in _TEXTS}}
        seen = example | {name: [x.decode() for x in example[key]] for name, key in texts.items()}
        seen["state"] = example["observation/state"].reshape(length, -1)
        seen["action"] = example["action"].reshape(length, -1)
        seen["true_ns"] = example["timing_true_ns"]
        for key, files in example.items():
            kind, _, camera = key.removeprefix("observation/").partition("_")
            if kind == "image":
                images = (cv2.imdecode(np.frombuffer(x, np.uint8), 1) for x in files)
                seen[f"image.{camera}"] = [each[..., ::-1] for each in images]
            elif kind == "depth":
                seen[f"depth.{camera}"] = [_png_depth(decode(each)) for each in files]
        episodes.append(seen)
    return episodes


def _png_depth(pixels):
    if pixels.ndim == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA).view("<f4")[..., 0]


def facts(root):
    """Each episode's, in any format."""
    if (root / "meta/episodes").exists():
        return table(root, "meta/episodes").to_pylist()
    if (root / "meta/episodes.jsonl").exists():
        return lines(root / "meta/episodes.jsonl")
    if (root / "features.json").exists():
        return [
            {
                key.removeprefix("episode_metadata/"): _text(values[0])
                for key, values in each.items()
                if key.startswith("episode_metadata/")
            }
            for each in rlds(root)
        ]
    found = []
    for index in range(len(list(root.glob("*.hdf5")))):
        with h5py.File(root / f"episode_{index}.hdf5", "r") as file:
            found.append(dict(file.attrs))
    return found


def _text(value):
    return value.decode() if isinstance(value, bytes) else value


_TEXTS = "subtask", "failure_cause", "rationale", "grasp"
READERS = {"lerobot": lerobot, "lerobot-v2": lerobot_v2, "rlds": rlds, "hdf5": hdf5}
