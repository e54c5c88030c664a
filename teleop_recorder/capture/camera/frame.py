"""One captured image, kept in the form it came in until another is needed."""

from dataclasses import dataclass

import cv2
import numpy as np


class BadFrame(Exception):
    """One image is unusable; the next may be fine."""


@dataclass
class Frame:
    steady_ns: int
    width: int
    height: int
    jpeg: bytes | None = None
    bgr: np.ndarray | None = None

    def pixels(self) -> np.ndarray:
        """Height × width × BGR."""
        if self.bgr is None:
            flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
            self.bgr = cv2.imdecode(np.frombuffer(self.jpeg or b"", np.uint8), flags)
        if self.bgr is None:
            raise BadFrame("a JPEG could not be decoded")
        return self.bgr

    def compressed(self, quality: int) -> bytes:
        if self.jpeg is not None:
            return self.jpeg
        return cv2.imencode(".jpg", self.pixels(), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()

    def half(self, side: str | None) -> "Frame":
        if side is None:
            return self
        pixels = self.pixels()
        height, whole = pixels.shape[:2]
        if whole % 2:
            raise BadFrame(f"an image {whole} pixels wide has no two equal halves")
        width = whole // 2
        part = pixels[:, :width] if side == "left" else pixels[:, width:]
        return Frame(self.steady_ns, width, height, bgr=part)
