"""Our own camera node: a V4L2 device, a stream or a video file, read through PyAV."""
