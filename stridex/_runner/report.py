"""The report: what became of each hot region."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from stridex._runner.spans import Span
from stridex._runner.tallies import State, Tally

_LEAST_SHARE = 0.03  # of the run, for a region in Python
_GAINING = (State.COMPILED, State.TIMING)
_IN_LIBRARIES = "most of its time goes to libraries other than NumPy, or to regions that are compiled"
_TOO_SHORT = "too little of it was left to repay compiling. A longer run, or a lower --threshold, would compile it"


def text(sites: Sequence[Any], seconds: float, preparing: float) -> str:
    hot = [site for site in sites if _is_told(site, sites, seconds)]
    hot.sort(key=lambda site: (site.span.scope.code.co_filename, site.lines.start))
    start = f"stridex: {seconds:.1f} s in all" + f", of which {preparing:.1f} s went to preparing programs" * (
        preparing > 0
    )
    lines = [start + ("" if hot else "; no region was hot")]
    for site in hot:
        lines += [_title(site.span), *(f"    {_relative(line)}" for line in _verdict(site))]
    return "\n".join(lines)


def _is_told(site: Any, sites: Sequence[Any], seconds: float) -> bool:
    """Not a region that only lies around others, nor one inside a compiled one."""
    if site.tally.compilations:
        return True
    if site.tally.python < _LEAST_SHARE * seconds or (not site.span.is_loop and site.visits < 2):
        return False
    return not any(each.state in (State.COMPILING, *_GAINING) for each in site.around)


def _title(span: Span) -> str:
    code, lines = span.scope.code, span.lines
    inside = "" if span.scope.is_module else f" in `{code.co_qualname}`"
    if span.is_function:
        return f"{_relative(code.co_filename)}:{span.scope.node.lineno}: `{code.co_qualname}`"
    what = f"the `{span.kind.value}` loop" if span.is_loop else f"lines {lines[0]} to {lines[-1]}"
    return f"{_relative(code.co_filename)}:{lines[0]}: {what}{inside}"


def _verdict(site: Any) -> Iterator[str]:
    tally, (one, many) = site.tally, ("a pass", "passes") if site.span.is_loop else ("each time", "times")
    times = f"{_duration(tally.before)} {one} before, and " * (tally.before > 0)
    after = tally.after or (tally.launching / tally.compiled_units if tally.compiled_units else 0.0)
    if site.state in _GAINING:
        if tally.compiled_units:
            gain = f" ({tally.before / after:.1f}x)" * (tally.before > 0)
            where = f", {tally.units_on_device:,} of them on {site.watcher.device}" * (tally.units_on_device > 0)
            after_text = f"{_duration(after)} after" if times else f"{_duration(after)} {one}"
            yield f"compiled: {times}{after_text}{gain}, for {tally.compiled_units:,} {many}{where}"
        else:
            yield "compiled, but never run to its end"
        if tally.exits and tally.exit_reason:
            yield f"Python took over {'once' if tally.exits == 1 else f'{tally.exits:,} times'}, at {tally.exit_reason}"
    elif site.state is State.RESTING:
        yield f"back in Python: {times}{_duration(after)} when compiled. {_why_slower(tally)}"
    elif site.state is State.COMPILING:
        yield f"in Python for {tally.python:.1f} s: it ended while it was being compiled"
    else:
        reason = tally.reason or (_IN_LIBRARIES if tally.heat < tally.python / 2 else _TOO_SHORT)
        yield f"in Python for {tally.python:.1f} s: {reason}"


def _why_slower(tally: Tally) -> str:
    if tally.keeps_missing:
        return "It keeps needing new programs; arrays that keep their shapes would change that"
    if tally.keeps_exiting:
        return f"Python has to take over too often, at {tally.exit_reason}"
    return "NumPy is as quick here, or copying the arrays in and out costs more than is gained"


def _duration(seconds: float) -> str:
    unit, size = next(
        each for each in (("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)) if seconds >= each[1] or each[0] == "ns"
    )
    return f"{seconds / size:.{0 if seconds >= 10 * size else 1}f} {unit}"


def _relative(text: str) -> str:
    text = re.sub(r"(\S+):(\d+): line \2 ", r"\1:\2: it ", text)
    return text.replace(os.path.join(_START, ""), "") if os.sep != _START else text


_START = os.getcwd()
