"""The page of a recording with --memory."""

from support.command import text
from support.pages import assert_fits_a_phone
from support.recording import PROGRAMS, record


def test_the_heap_is_plotted_and_its_holders_and_the_leak_are_named(browser):
    record(PROGRAMS / "heap-host", "leak", options=["--memory"])
    text("report", "opscope.trace", "--html", "page.html")
    browser.open("page.html")
    assert browser.texts("#memory h3") == ["Resident", "Heap"]
    assert {"remember", "scratch", "9.54 MiB"} <= set(browser.texts("#memory td, #memory tbody th"))
    assert (browser.texts("#findings .saving strong")[0].endswith("MiB"), browser.complaints()) == (True, [])
    browser.open("page.html", width=390)
    assert_fits_a_phone(browser)
