"""The benchmark's rows as Markdown."""

from collections import Counter, defaultdict

from benchmarks.gate.trials import OURS


def report(rows, tools) -> str:
    faults = [row for row in rows if "kind" in row]
    clean = [row for row in rows if "kind" not in row]
    parts = [
        _by_kind(faults, tools),
        _found("Source", _grouped(faults, "source"), tools),
        _found("Family", _grouped(faults, "family") | {"all": faults}, tools),
        _false_alarms(clean, tools),
        "\n".join(_listed(faults, clean)),
    ]
    return "\n\n".join(filter(None, parts))


def met(rows) -> bool:
    found = [row["found"][OURS] for row in rows if "kind" in row]
    failed = any(_fails(row) for row in rows if "kind" not in row)
    return sum(found) >= 0.98 * len(found) and not failed


def _fails(row, tool=OURS):
    if tool != OURS:
        return any(each.startswith("FAIL") for each in row["rivals"][tool])
    return any(each["severity"] == "fail" for each in row["findings"])


def _is_true(row, finding):
    """The public recordings do lack calibration and viewpoints, so those warnings are right."""
    absent = finding["check"].startswith("coverage.") or (
        finding["check"].startswith("calibration.") and "missing" in finding["check"]
    )
    return absent and row["source"] != "sim" and finding["severity"] == "warn"


def _grouped(rows, *keys):
    groups = defaultdict(list)
    for row in rows:
        groups[": ".join(row[key] for key in keys)].append(row)
    return groups


def _table(head, lines):
    return "\n".join(
        "| " + " | ".join(map(str, each)) + " |" for each in [head, ["---"] * len(head), *lines]
    )


def _count(flags, percent=False):
    flags = list(flags)
    share = f" ({sum(flags) / len(flags):.1%})" if percent and flags else ""
    return f"{sum(flags)}/{len(flags)}{share}" if flags else "–"


def _score(rows, tool, percent=False):
    return _count((row["found"][tool] for row in rows if tool in row["found"]), percent)


def _by_kind(faults, tools):
    lines = [
        [
            name,
            ", ".join(
                f"{s}: {_score(each, OURS)}" for s, each in _grouped(rows, "strength").items()
            ),
            *(_score(rows, tool) for tool in tools),
        ]
        for name, rows in sorted(_grouped(faults, "family", "kind").items())
    ]
    return _table(["Fault", "Found, by strength", *tools], lines)


def _found(title, groups, tools):
    lines = [
        [
            name,
            *(_score(rows, tool, percent=True) for tool in tools),
            _count(row["failed"] for row in rows),
        ]
        for name, rows in groups.items()
    ]
    return _table([title, *tools, "Verdict `fail`"], lines)


def _false_alarms(clean, tools):
    lines = [
        [
            source,
            _count(map(_fails, rows)),
            _count(bool(row["findings"]) for row in rows),
            _count(any(not _is_true(row, each) for each in row["findings"]) for row in rows),
            *(_count(_fails(r, t) for r in rows if t in r["rivals"]) for t in tools[1:]),
        ]
        for source, rows in (_grouped(clean, "source") | {"all": clean}).items()
    ]
    head = ["Clean episodes", "Failed", "Any finding", "Any but what is truly absent"]
    return _table([*head, *(f"Failed by {tool}" for tool in tools[1:])], lines)


def _listed(faults, clean):
    for row in faults:
        if not row["found"][OURS]:
            where = (
                " at {:.2f}-{:.2f} s".format(*(t / 1e9 for t in row["span"])) if row["span"] else ""
            )
            instead = dict.fromkeys(f"{e['check']} on {e['stream']}" for e in row["findings"])
            yield (
                f"- missed: {row['kind']} {row['strength']}, {row['source']} seed {row['seed']}, "
                f"{'/'.join(row['streams'][:2]) or 'episode'}{where}; "
                f"said: {', '.join(instead) or 'nothing new'}"
            )
    alarms = [
        ((row["source"], each["severity"], each["check"], each["stream"]), row["seed"], each)
        for row in clean
        for each in row["findings"]
        if not _is_true(row, each)
    ]
    for key, count in Counter(each[0] for each in alarms).items():
        _, seed, example = next(each for each in alarms if each[0] == key)
        what = "{} {} {} on {}".format(*key)
        yield f"- false alarm: {what}, {count} times; seed {seed}: {example['message']}"
