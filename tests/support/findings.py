"""Reads the findings of a profile, and checks what must hold for all of them."""

from support.command import result


def found(profile):
    """The findings by id."""
    findings = profile["findings"]
    savings = [finding["saving_ns"] for finding in findings]
    assert savings == sorted(savings, reverse=True)
    latency = profile["latency"]
    run_ns = latency["median_ns"] or latency["mean_ns"] if latency else profile["profiled_ns"]
    for finding in findings:
        assert all([finding["message"], finding["evidence"], finding["fix"]])
        is_paid_once = finding["share"] is None and finding["saving_bytes"] is None
        assert 0 <= finding["saving_ns"] <= (latency["first_ns"] if is_paid_once else run_ns)
    return {finding["id"]: finding for finding in findings}


def of_file(*arguments):
    return found(result("report", *arguments))
