"""Videos, and a camera on the loopback interface."""

import http.server
import threading
import time

import av
import cv2
import numpy as np


def picture(number, width=64, height=48):
    """BGR. The left half is red and the right blue; green counts the frames."""
    bgr = np.full((height, width, 3), (0, number * 20 % 256, 0), np.uint8)
    bgr[:, : width // 2, 2] = bgr[:, width // 2 :, 0] = 200
    return bgr


def jpeg(number):
    return cv2.imencode(".jpg", picture(number))[1].tobytes()


def write_video(path, codec="libx264", frames=10, rate=50, size=(64, 48), draw=picture):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, width=size[0], height=size[1])
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(draw(number, *size), "bgr24")))
        container.mux(stream.encode())
    return path


class IpCamera(http.server.ThreadingHTTPServer):
    """Serves MJPEG at / and H.264 in MPEG-TS at /ts, at 50 Hz, while `plugged`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.plugged = True
        self.logins = []
        self.url = f"http://admin:hunter2@127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.plugged = False
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hangs up is no error."""


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.server.plugged:
            return self.send_error(503)
        if "Authorization" not in self.headers:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            return self.end_headers()
        self.server.logins.append(self.headers["Authorization"])
        self.send_response(200)
        return self._h264() if self.path == "/ts" else self._mjpeg()

    def _ticks(self):
        start, number = time.monotonic(), 0
        while self.server.plugged:
            yield number
            number += 1
            time.sleep(max(0, start + number / 50 - time.monotonic()))

    def _mjpeg(self):
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        for number in self._ticks():
            data = jpeg(number % 10)
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
            self.wfile.write(head.encode() + data + b"\r\n")

    def _h264(self):
        self.end_headers()
        with av.open(self.wfile, "w", format="mpegts", options={"flush_packets": "1"}) as out:
            options = {"tune": "zerolatency", "g": "10"}
            stream = out.add_stream("libx264", rate=50, width=64, height=48, options=options)
            for number in self._ticks():
                out.mux(stream.encode(av.VideoFrame.from_ndarray(picture(number % 10), "bgr24")))

    def log_message(self, *_):
        pass
