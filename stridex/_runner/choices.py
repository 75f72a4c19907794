"""Whether a site is worth compiling now."""

from time import perf_counter
from typing import Any

from stridex._runner.sampler import TICK
from stridex._runner.tallies import State

WARM = 0.08  # seconds in a region before its site is looked at
PROMPT = 0.3  # seconds within which a site further out must have come by, for others to wait for it
MOST_COMPILATIONS = 8

_LAUNCH = 1e-4  # seconds; nothing that takes less is worth one
_LIKELY_AHEAD = 1.5  # times its heat so far, where nothing tells how long a region will go on
_FREE_COMPILATIONS = 3
_TOO_SMALL = "it takes less time than a launch of compiled code. Only a loop around it could gain"
_SLOWER = "the region around it has proved slower when compiled"
_NO_TIME = "attempts at other regions have used up the time that may be spent in vain"


def seconds_ahead(site: Any) -> float:
    """What compiling could still save: by the forecasts of the loops that it is in, or else by its past."""
    heat, now, chain = site.tally.heat, perf_counter(), (*site.around, site)
    guess = max(_LIKELY_AHEAD * heat, site.watcher.threshold * site.has_paid_before)
    loops = [each for each in chain if each.span.is_loop and each.state is not State.COMPILED]
    known = {
        each: (each.forecast.ends_at - now) * min(heat / max(each.tally.python, TICK), 1)
        for each in loops
        if each.forecast.ends_at is not None
    }
    outermost = next((each for each in chain if each.span.is_loop or each.visits > 1), site)
    is_all_known = outermost in known and outermost.runs <= 1
    return float(max(known.values()) if is_all_known else max([guess, *known.values()]))


def is_worth_compiling(site: Any) -> bool:
    tally, watcher = site.tally, site.watcher
    if not site.meter.is_measured or tally.heat < max(WARM, site.try_again_at):
        return False
    tally.reason = "" if tally.reason in (_TOO_SMALL, _SLOWER, _NO_TIME) else tally.reason
    if (tally.per_run if site.span.is_loop else tally.before) < _LAUNCH:
        tally.reason = _TOO_SMALL
        return False
    if any(_has_shown_slower(outer, site) for outer in site.around):
        tally.reason = _SLOWER
        return False
    if any(_comes_first(outer, site) for outer in site.around):
        return False
    ahead = seconds_ahead(site)
    if ahead < watcher.threshold / (3 if site.has_paid_before else 1):
        return False
    if not watcher.allowance(ahead):
        tally.reason = _NO_TIME
        return False
    return True


def _comes_first(outer: Any, site: Any) -> bool:
    """The outermost region is the best to compile, unless its hook is a long time coming."""
    is_prompt = outer.visits > 1 and site.seen_at - outer.seen_at < PROMPT
    is_as_hot = outer.tally.heat >= max(site.tally.heat / 2, outer.try_again_at)
    return bool(outer.state is State.COMPILING or (outer.state is State.WATCHED and is_prompt and is_as_hot))


def _has_shown_slower(outer: Any, site: Any) -> bool:
    """Whether a program around it has lost to Python, with nearly all of its time in here."""
    tally = outer.tally
    is_slower = outer.state is State.RESTING and not (tally.keeps_missing or tally.keeps_exiting)
    return bool(is_slower and tally.after > 1.5 * tally.before and site.tally.python > 0.8 * tally.python)


def may_compile_again(site: Any) -> bool:
    """After the first few, each compilation must be earned by time in Python."""
    tally, watcher = site.tally, site.watcher
    if tally.compilations >= MOST_COMPILATIONS or watcher.is_eager:
        return bool(tally.compilations < MOST_COMPILATIONS)
    if tally.misses_in_a_row < 3 and (site.span.is_loop or tally.misses < tally.launches / 20):
        return False  # one pass in Python may well bring the variables back to their usual types
    is_earned = tally.compilations < _FREE_COMPILATIONS or tally.python - site.compiled_at >= 4 * tally.preparing
    return bool(is_earned and tally.heat >= site.try_again_at and watcher.allowance(seconds_ahead(site)))
