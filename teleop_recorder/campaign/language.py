"""The language audit: is there enough of it, and is it varied?"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from teleop_recorder.campaign.entry import Entry

_LISTED = 10


def audit(usable: Sequence[Entry]) -> dict[str, Any]:
    whole = Counter(each.instruction for each in usable)
    steps: Counter[str] = Counter()
    unsegmented = 0
    for language, count in Counter(each.language for each in usable).items():
        unsegmented += count * (len(language) < 2)
        for text in language:
            steps[text] += count
    words = {text: re.findall(r"\w+", text.casefold()) for text in whole.keys() | steps.keys()}
    total = sum(steps.values())
    flagged = sum("labels.language" in each.checks for each in usable)
    return {
        "instructions": len(whole),
        "step_instructions": len(steps),
        "vocabulary": len({word for each in words.values() for word in each}),
        "words_per_step": round(sum(len(words[t]) * n for t, n in steps.items()) / (total or 1), 1),
        "commonest": [{"text": text, "episodes": n} for text, n in whole.most_common(_LISTED)],
        "unsegmented": unsegmented,
        "flagged": flagged,
        "with_reasoning": sum(each.explained for each in usable),
        "unexplained_failures": sum(bool(each.causes) and not each.explained for each in usable),
    }
