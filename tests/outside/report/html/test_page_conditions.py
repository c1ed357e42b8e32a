"""The plots of frequency and temperature."""

from support.sensors import SMALL_MODEL, with_sensors

MARKUP = "cpu</script><img src=x onerror=alert(1)>"


def test_frequency_and_temperature_are_plotted_under_the_runs(browser):
    with_sensors("run", *SMALL_MODEL, "--time", "1s", "--html", "page.html", env={"ZONE": MARKUP})
    browser.open("page.html")
    assert browser.texts("#course .sensor h3") == ["Frequency", "Temperature"]
    assert {"2.00 GHz", "50 °C"} <= set(browser.texts("#course .sensor text"))
    assert browser.texts("#course .facts dd")[:2] == ["schedutil", MARKUP]
    times = "[...plot.querySelectorAll('text[text-anchor=middle]')].map((tick) => tick.getAttribute('x'))"
    runs, frequency, temperature = browser.value(
        f"[...document.querySelectorAll('#course .plot')].map((plot) => {times})"
    )
    assert runs == frequency == temperature
