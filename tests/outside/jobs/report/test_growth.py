"""Reports of traces that have a thread or a range name for each run."""

import pytest

from support.command import diagnostics, result
from support.exports import export
from support.profiles import named, span, times, trace, written

RUNS = 300
MOST_NAMES = 50_000


def on_thread(thread, event):
    return event | {"tid": thread}


def with_helpers(path="profile"):
    """Each run has a product on a new thread, and run 200 is slow. Every such thread also works after the last run."""
    events = []
    for run in range(RUNS):
        start, more = 1000 * (run + 1), 500 if run == 199 else 0
        events += [
            span(f"ProfilerStep#{run}", start, 100 + more, "user_annotation"),
            on_thread(100 + run, span("aten::mm", start + 10, 40 + more)),
            on_thread(100 + run, span("aten::relu", 1000 * (RUNS + 1) + run, 1)),
        ]
    # This thread sleeps through all runs but the first and the last.
    events += [on_thread(10, span("aten::add", 1000 * run + 60, 7)) for run in (1, RUNS)]
    return written(trace(*events), path)


def test_each_helper_thread_counts_in_its_own_run():
    profile = result("report", with_helpers())
    products_ns = (40 * RUNS + 500) * 1000
    assert times(profile, "operator") == {
        "aten::mm": (RUNS, products_ns, products_ns),
        "aten::add": (2, 14_000, 14_000),
    }
    assert profile["unattributed_ns"] == 60_000 * RUNS - 14_000


def test_a_selected_run_has_only_its_own_helper():
    assert times(result("report", with_helpers(), "--run", 200), "operator") == {"aten::mm": (1, 540_000, 540_000)}


def test_a_slow_run_is_explained_by_its_helper():
    (slow,) = result("report", with_helpers(), "--slowest", 1)["slowest"]
    assert slow["run"] == 200
    assert slow["grew"] == [{"name": "aten::mm", "level": "operator", "self_ns": 540_000, "usual_ns": 40_000}]


def test_an_etdump_has_the_operators_of_threads_that_made_one_run_each():
    events = []
    for run in range(RUNS):
        own = [
            span(f"ProfilerStep#{run}", 100 * run + 100, 90, "user_annotation"),
            span("aten::mm", 100 * run + 110, 7),
        ]
        events += [on_thread(100 + run, event) for event in own]
    row = named(result("report", export(written(trace(*events)), "etdump"), "--all-runs"), "aten::mm")
    assert (row["calls"], row["total_ns"]) == (RUNS, RUNS * 7000)


def with_names(names):
    """Each run has a range of its own name, with a product in it. The first ten ranges are the shortest."""
    events = []
    for run in range(names):
        start = 100 * run + 100
        events += [
            span(f"ProfilerStep#{run}", start, 90, "user_annotation"),
            span(f"request {run}", start + 1, 20 if run < 10 else 30, "user_annotation"),
            span("aten::mm", start + 2, 5),
        ]
    return written(trace(*events))


@pytest.mark.parametrize("extra", [0, 10])
def test_the_shortest_ranges_past_the_limit_share_a_row(extra):
    names = MOST_NAMES + extra
    profile = result("report", with_names(names))
    ranges = times(profile, "scope")
    assert ranges.pop("(other ranges)", (0, 0, 0)) == (extra, extra * 20_000, extra * 20_000)
    assert ranges.keys() == {f"request {run}" for run in range(extra, names)}
    assert times(profile, "operator") == {"aten::mm": (names, names * 5000, names * 5000)}
    assert ("ranges-folded" in diagnostics(profile)) == (extra > 0)


def test_a_selected_run_and_an_export_keep_a_short_ranges_name():
    source = with_names(MOST_NAMES + 10)
    assert times(result("report", source, "--run", 5), "scope") == {"request 4": (1, 20_000, 20_000)}
    with open(export(source, "folded")) as stacks:
        assert "request 4;aten::mm 5000\n" in stacks
