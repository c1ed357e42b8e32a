"""The page of a sampled profile."""

from support import slow_models
from support.command import text
from support.pages import assert_fits_a_phone


def test_the_flame_graph_goes_from_operators_to_their_code_and_zooms(browser):
    text("run", slow_models.product("model.onnx", "float32"), "--sample", "--time", "300ms", "--html", "page.html")
    browser.open("page.html")
    _, operator, library, *_ = browser.texts("#code .icicle span")
    assert (operator, "onnxruntime" in library) == ("MatMul", True)
    browser.click("#code .icicle span", "MatMul")
    assert (browser.texts("#code .crumbs button")[-1], browser.complaints()) == ("MatMul", [])
    browser.open("page.html", width=390)
    assert_fits_a_phone(browser)
