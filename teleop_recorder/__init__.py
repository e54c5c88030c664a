"""Record marked, synchronised robot teleoperation episodes as standard rosbags."""
