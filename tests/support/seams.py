"""Each side of a seam, as a test parameter."""

from importlib import import_module

import pytest


@pytest.fixture(params=["mcap", pytest.param("rosbag2", marks=pytest.mark.full_ros)])
def writer(request):
    module = import_module(f"teleop_recorder.bags.{request.param}_writer")
    return getattr(module, f"{request.param.capitalize()}Writer")


@pytest.fixture(params=["Window", pytest.param("Filter", marks=pytest.mark.full_ros)])
def matcher(request):
    return getattr(
        import_module("teleop_recorder.capture.recorder.matchers"), f"{request.param}Matcher"
    )
