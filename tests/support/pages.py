"""Makes --html pages and reads their views, for the tests of several views."""

import json
import re
from pathlib import Path

from support.command import result, text
from support.profiles import launch, on_gpu, span, written

MARKUP_NAME = "</script><img src=x onerror=alert(1)>"
NAMES = "#layers tbody td:first-child"
LANES = "#timeline .lanes"
BRANCHES = "#blocks .branches"


def open_page_of(browser, *arguments):
    """Runs a command, opens its page, and returns its JSON."""
    printed = result(*arguments, "--html", "page.html")
    browser.open("page.html")
    return printed


def nanoseconds(words):
    number, unit = words.replace("−", "-").split()[:2]
    return float(number) * {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}[unit]


def in_view(browser):
    """The start and the length of the period that the timeline shows."""
    length, start = browser.text("#timeline .status").split(" from ")
    return nanoseconds(start), nanoseconds(length)


def pixels(browser):
    return browser.value("document.querySelector('canvas').toDataURL()")


def trace(events, path="profile"):
    return written(json.dumps({"schemaVersion": 1, "traceEvents": events}), path)


def data_of(path="page.html"):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', Path(path).read_text())[1])


def write_page_with(kind, given):
    """Writes page.html with `given` as its result."""
    text("report", trace([span("a", 0, 1)]), "--html", "page.html")
    data = json.dumps({"kind": kind, "version": "0", "notes": [], "result": given})
    page = Path("page.html")
    page.write_text(re.sub(r'(?<=type="application/json">).*?(?=</script>)', lambda _: data, page.read_text()))


def block_lines(browser):
    """The last two cells of each line in the list of blocks, by the line's name."""
    lines = f"[...document.querySelectorAll('{BRANCHES} li > *')]"
    name = "(line.querySelector('.path') ?? line.firstChild).textContent"
    found = browser.value(f"{lines}.map((line) => [{name}, [...line.children].slice(3, 5).map((n) => n.textContent)])")
    return {name: tuple(cells) for name, cells in found}


def frame(name, start, duration):
    return span(f"nn.Module: {name}", start, duration, "python_function")


def layered_profile(mlp_us=(60, 60, 60, 60), on_device=False, path="profile"):
    """One step through four layers and a head, with 10 µs outside operators after each module.

    A layer's attention takes 20 µs and the head 80 µs. On the device, attention takes 5 µs and the others 1 µs.
    """
    events, now = [], 10

    def call(module, operator, us):
        nonlocal now
        described = {"Input Dims": [[us, 64], [64, 64]], "Input type": ["float"] * 2}
        events.extend([frame(module, now, us + 2), span(operator, now + 1, us, **described)])
        if on_device:
            events.extend(
                [launch(now + 2, now + 1), on_gpu("gemm", now + 4, 5 if us == 20 else 1, correlation=now + 1)]
            )
        now += us + 10

    for i, us in enumerate(mlp_us):
        events.append(frame(f"Layer_{i}", now - 0.5, us + 35))
        call(f"Attention_{i}", "aten::mm", 20)
        call(f"Mlp_{i}", "aten::matmul", us)
    call("Head_0", "aten::mm", 80)
    return trace([span("ProfilerStep#0", 0, now, "user_annotation"), *events], path)


def assert_fits_a_phone(browser):
    browser.open("page.html", width=380)
    assert browser.value("document.documentElement.scrollWidth") <= 380
    assert not re.search(r"\b(NaN|undefined|null|Infinity)\b", browser.value("document.body.innerText"))
