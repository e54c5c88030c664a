"""Names of the keys that pedals send, as in Linux's input-event-codes.h."""

import re

from segment_marker.errors import suggest

_ROWS = {
    1: "ESC 1 2 3 4 5 6 7 8 9 0 MINUS EQUAL BACKSPACE TAB Q W E R T Y U I O P LEFTBRACE RIGHTBRACE "
    "ENTER LEFTCTRL A S D F G H J K L SEMICOLON APOSTROPHE GRAVE LEFTSHIFT BACKSLASH Z X C V B N M "
    "COMMA DOT SLASH RIGHTSHIFT KPASTERISK LEFTALT SPACE CAPSLOCK F1 F2 F3 F4 F5 F6 F7 F8 F9 F10",
    87: "F11 F12",
    102: "HOME UP PAGEUP LEFT RIGHT END DOWN PAGEDOWN INSERT DELETE",
    113: "MUTE VOLUMEDOWN VOLUMEUP",
    163: "NEXTSONG PLAYPAUSE PREVIOUSSONG",
    183: "F13 F14 F15 F16 F17 F18 F19 F20 F21 F22 F23 F24",
    0x100: "BTN_0 BTN_1 BTN_2 BTN_3 BTN_4 BTN_5 BTN_6 BTN_7 BTN_8 BTN_9",
    0x110: "BTN_LEFT BTN_RIGHT BTN_MIDDLE BTN_SIDE BTN_EXTRA",
    0x120: "BTN_TRIGGER BTN_THUMB BTN_THUMB2 BTN_TOP BTN_TOP2 BTN_PINKIE",
}
CODES = {name: first + n for first, row in _ROWS.items() for n, name in enumerate(row.split())}
_NAMES = {code: name for name, code in CODES.items()}
KEY_MAX = 0x2FF


def key_name(code: int) -> str:
    return _NAMES.get(code, f"CODE_{code}")


def key_code(text: str) -> int:
    """From `A`, `KEY_A`, `BTN_0`, or `CODE_30` for any key by its number."""
    name = text.strip().upper().removeprefix("KEY_")
    if name in CODES:
        return CODES[name]
    if (found := re.fullmatch(r"CODE_(\d{1,3})", name, re.ASCII)) and int(found[1]) <= KEY_MAX:
        return int(found[1])
    hint = suggest(name, CODES)
    hint = hint if hint.endswith("?") else "write a name such as A, F13 or BTN_0, or CODE_30"
    raise ValueError(f"{text[:80]!r} is not a key; {hint}")
