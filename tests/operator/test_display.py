import asyncio
import io
import re
import wave

from hypothesis import given
from hypothesis import strategies as st

from segment_marker.display.panel import Panel, View, layout
from segment_marker.display.sounds import SOUNDS, Sounds, tone
from segment_marker.messages import Status


@given(st.text(st.characters(codec="utf-8")), st.integers(1, 200), st.integers(1, 60))
def test_no_text_steers_the_terminal_and_an_unchanged_view_is_not_redrawn(text, columns, rows):
    text += "\x1b]0;title\x07"
    status = Status(state="recording", prompt=text, alerts=[text], segment=text)
    view, panel = View(status, text, text, ("advance",)), Panel()
    frame = panel.draw(view, columns, rows)
    assert re.sub(r"\x1b(\[[\d;?]*[A-Za-z]|[78])|\n", "", frame).isprintable()
    assert panel.draw(view, columns, rows) == ""


def test_a_small_window_keeps_the_prompt_and_the_alert():
    status = Status(state="ready", prompt="Grasp it", alerts=["wrist is silent"])
    texts = [text for _, text in layout(View(status), 30, 5)]
    assert texts[:3] == ["READY", "Grasp it", "wrist is silent"]


def test_the_keys_are_explained_in_plain_words():
    status = Status(state="ready", prompt="Go", buttons={"advance": ("start it", "")})
    assert "[space] start it" in Panel().draw(View(status, keys={" ": "advance"}), 80, 40)


def test_every_sound_is_a_distinct_short_wav():
    assert len({tone(name) for name in SOUNDS}) == len(SOUNDS)
    for name in SOUNDS:
        with wave.open(io.BytesIO(tone(name))) as file:
            assert 0 < file.getnframes() < file.getframerate()


def test_a_player_that_fails_gives_way_to_the_next_and_then_to_the_bell(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    heard = tmp_path / "heard"
    scripts = {"pw-play": "exit 1", "paplay": f'test ! -e {heard} && /bin/cp "$1" {heard}'}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    async def play():
        rung = asyncio.Event()
        sounds = Sounds(rung.set)
        sounds.play("done")
        sounds.play("segment")
        await asyncio.wait_for(rung.wait(), 30)

    asyncio.run(play())
    assert heard.read_bytes() == tone("done")
