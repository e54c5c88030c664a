"""Letters that can be read from across a room: five pixels high."""

# Each row of a glyph is one base-32 digit, its bits the pixels; the number is its width.
_GLYPHS = {
    **{"A": (4, "69f99"), "B": (4, "e9e9e"), "C": (4, "78887"), "D": (4, "e999e")},
    **{"E": (4, "f8e8f"), "F": (4, "f8e88"), "G": (4, "78b97"), "H": (4, "99f99")},
    **{"I": (3, "72227"), "J": (4, "11196"), "K": (4, "9aca9"), "L": (4, "8888f")},
    **{"M": (5, "hrlhh"), "N": (5, "hpljh"), "O": (4, "69996"), "P": (4, "e9e88")},
    **{"Q": (4, "699b7"), "R": (4, "e9ea9"), "S": (4, "7861e"), "T": (5, "v4444")},
    **{"U": (4, "99996"), "V": (5, "hhha4"), "W": (5, "hhlrh"), "X": (5, "ha4ah")},
    **{"Y": (5, "ha444"), "Z": (4, "f168f"), "0": (3, "75557"), "1": (3, "26227")},
    **{"2": (3, "71747"), "3": (3, "71317"), "4": (3, "55711"), "5": (3, "74717")},
    **{"6": (3, "74757"), "7": (3, "71111"), "8": (3, "75757"), "9": (3, "75717")},
    **{"?": (3, "61202"), "-": (3, "00700"), " ": (2, "00000")},
}


def large(text: str, columns: int, rows: int) -> list[str] | None:
    """The text at the largest size that fits, or None if none does or a letter is missing."""
    glyphs = [_GLYPHS.get(letter) for letter in text.upper().replace("_", " ")]
    if not all(glyphs):
        return None
    pixels = [
        "0".join(f"{int(digits[row], 32):0{width}b}" for width, digits in filter(None, glyphs))
        for row in range(5)
    ]
    if rows >= 5 and 2 * len(pixels[0]) <= columns:
        return [row.replace("0", "  ").replace("1", "██") for row in pixels]
    if rows >= 3 and len(pixels[0]) <= columns:
        pixels.append("0" * len(pixels[0]))
        return [
            "".join(" ▄▀█"[int(a + b, 2)] for a, b in zip(pixels[n], pixels[n + 1], strict=True))
            for n in (0, 2, 4)
        ]
    return None
