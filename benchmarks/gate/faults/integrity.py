"""Files that were damaged after recording, and episodes that are there twice."""

import os
import shutil

import yaml
from mcap.reader import make_reader

from benchmarks.gate.faults.case import Case, fault, pick
from teleop_recorder.bags.metadata import FILE_NAME
from teleop_recorder.bags.repair import mcap_files

_CHUNK_HEADER = 64


@fault("integrity", "bits", 1, 64, 32768)
def bits_flipped(take, bits, random):
    def damage(episode):
        with mcap_files(episode.folder)[0].open("r+b") as file:
            chunk = pick(random, make_reader(file).get_summary().chunk_indexes)
            count = min(-(-bits // 8), chunk.chunk_length // 2)
            at = chunk.chunk_start_offset + random.integers(
                _CHUNK_HEADER, chunk.chunk_length - count
            )
            mask = 1 if bits == 1 else 255
            flipped = bytes(byte ^ mask for byte in os.pread(file.fileno(), count, at))
            os.pwrite(file.fileno(), flipped, at)

    return Case(take, damage=damage)


@fault("integrity", "of the file", 0.01, 0.5)
def copy_cut_short(take, share, _):
    def damage(episode):
        (path,) = mcap_files(episode.folder)
        os.truncate(path, int(path.stat().st_size * (1 - share)))

    return Case(take, damage=damage)


@fault("integrity", "messages", 1, 50)
def fewer_than_declared(take, count, random):
    def damage(episode):
        path = episode.folder / FILE_NAME
        whole = yaml.safe_load(path.read_text())
        bag = whole["rosbag2_bagfile_information"]
        topics = [each for each in bag["topics_with_message_count"] if each["message_count"] > 50]
        for counted in (bag, bag["files"][0], pick(random, topics)):
            counted["message_count"] += count
        path.write_text(yaml.safe_dump(whole, sort_keys=False))

    return Case(take, damage=damage)


@fault("integrity", "", "folder copied", "imported twice", "replayed later")
def duplicate(take, how, _):
    def copy_twin(episode):
        twin = max(each for each in episode.folder.parent.iterdir() if each < episode.folder)
        shutil.rmtree(episode.folder)
        shutil.copytree(twin, episode.folder)

    damage = copy_twin if how == "folder copied" else None
    return Case(take, damage=damage, twin=take, same_time=how != "replayed later")
