"""`opscope metrics`, on the real CUPTI with no GPU."""

from pathlib import Path

import pytest

from support import cupti
from support.command import failure, opscope, result, text

FFMA = "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum"
FOUR = ["dram__bytes_read.sum", "dram__bytes_write.sum", "gpu__time_duration.sum", FFMA]


@pytest.fixture(autouse=True)
def cuda_13_0(monkeypatch):
    monkeypatch.setenv("OPSCOPE_CUPTI", str(cupti.library("13.0")))


@pytest.mark.parametrize("chip", ["GH100", "GA100", "ad102"])
def test_plans(chip):
    plan = result("metrics", "--chip", chip, *FOUR, "--config-out", "config", "--prefix-out", "prefix")
    assert (plan["chip"], plan["metrics"], plan["passes"]) == (chip.upper(), FOUR, 2)
    assert [Path(name).stat().st_size for name in ("config", "prefix")] == [plan["config_bytes"], plan["prefix_bytes"]]
    one = result("metrics", "--chip", chip, FOUR[0])
    assert (one["passes"], 0 < one["prefix_bytes"] < plan["prefix_bytes"]) == (1, True)
    assert set() < set(one["counters"]) < set(plan["counters"])
    roofline = result("metrics", "--chip", chip, "roofline")["metrics"]
    assert set(FOUR) < set(roofline)
    assert any("_src_fp16" in name and "sparsity_off" in name for name in roofline)


def test_the_text_of_a_plan_names_each_metric_and_counter():
    plan = result("metrics", "--chip", "GH100", "roofline")
    assert (
        set(FOUR) < {*plan["metrics"], *plan["counters"]} < set(text("metrics", "--chip", "GH100", "roofline").split())
    )


@pytest.mark.parametrize(
    ("gpu", "chip"),
    [
        ("H100", "GH100"),
        ("NVIDIA A100-SXM4-80GB", "GA100"),
        ("a10", "GA102"),
        ("L4", "AD104"),
        ("rtx4090", "AD102"),
        ("RTX 6000 Ada", "AD102"),
    ],
)
def test_the_name_of_a_gpu_leads_to_its_chip(gpu, chip):
    assert f"try --chip {chip}" in failure("metrics", "--chip", gpu, "roofline")


@pytest.mark.parametrize("gpu", ["RTX 6000", "RTX 4090 Laptop GPU", "MI300X", "80GB"])
def test_no_chip_is_guessed_for_a_gpu_that_is_not_listed(gpu):
    assert "try --chip" not in failure("metrics", "--chip", gpu)


def test_cuda_12_agrees():
    older = ["metrics", "--chip", "GH100", "--runtime-lib", cupti.library("12.9").parent]
    assert result(*older, *FOUR)["passes"] == 2
    assert ".sum" in result(*older, "--search", "dram__bytes_read")["metrics"][0]["suffixes"]


def test_a_release_that_needs_a_driver_works_or_says_so():
    done = opscope("metrics", "--chip", "GH100", *FOUR, "--runtime-lib", cupti.library("13.2"))
    assert "2 passes" in done.stdout or "needs a driver" in done.stderr


def test_chips_and_metrics_are_listed_and_searched():
    assert {"GH100", "GA100", "AD102"} <= set(result("metrics")["chips"])
    everything = result("metrics", "--chip", "GH100")["metrics"]
    found = {entry["name"]: entry for entry in result("metrics", "--chip", "GH100", "--search", "DRAM read")["metrics"]}
    assert ".sum" in found["dram__bytes_read"]["suffixes"]
    assert len(found) < 100 < len(everything)
    assert "dram__bytes_read" in text("metrics", "--chip", "GH100", "--search", "dram")


def test_a_listed_chip_that_cupti_cannot_profile_is_refused_in_plain_words():
    assert "GV11B" in result("metrics")["chips"]
    for names in (), ("roofline",):
        assert "lists the chip GV11B, but cannot profile it" in failure("metrics", "--chip", "gv11b", *names)


def test_failures_name_their_cause():
    for wrong in ("dram__bytes_raed.sum", "dram__bytes_read", "DRAM__BYTES_READ.SUM"):
        assert "the nearest are: dram__bytes_read.sum" in failure("metrics", "--chip", "GH100", wrong)
    assert "it knows: " in failure("metrics", "--chip", "H1")
    assert "--chip" in failure("metrics", FFMA, status=2)
    assert "not a CUPTI library" in failure("metrics", env={"OPSCOPE_CUPTI": "/none"})
    Path("junk").write_bytes(b"junk" * 1000)
    assert "image" in failure("metrics", "--chip", "GH100", FFMA, "--availability", "junk")
    assert "image" in failure("metrics", "--evaluate", "junk", FFMA)
