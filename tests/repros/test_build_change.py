"""Which GPUs a build serves, and how the difference between two builds is worded."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._repros.build_wording import describe_builds
from harness._repros.upgrade import SideInFull
from harness._rules.build_change import compare_builds
from harness._rules.records import BuildFacts

FLAGS = st.lists(st.from_regex(r"(sm|compute)_(7|8|9|10|12)[0369][af]?", fullmatch=True))


def facts(flags="", **fields):
    return BuildFacts(torch="2.0.0", architectures=flags.split(), **fields)


def lines(old, new):
    return list(
        describe_builds(
            SideInFull(name="a", facts=old), SideInFull(name="b", facts=new), offline=True
        )
    )


@pytest.mark.parametrize(
    ("old", "new", "dropped"),
    [
        ("sm_70 sm_75 sm_80", "sm_75 sm_80", [70]),
        ("sm_70 sm_75", "sm_70", []),
        ("sm_80 sm_86", "sm_80", []),
        ("sm_80", "sm_86", [80]),
        ("sm_80 sm_90", "sm_80", [90]),
        ("sm_80 sm_90", "sm_80 compute_80", []),
        ("sm_75 sm_80", "compute_80", [75]),
        ("sm_100", "sm_100a", [103]),
        ("sm_100 sm_120", "compute_100f", [120]),
        ("sm_90 sm_130", "sm_90", [130]),
        ("sm_90", "", []),
    ],
)
def test_a_cubin_serves_later_minor_versions_and_ptx_everything_later(old, new, dropped):
    change = compare_builds(facts(old), facts(new))
    assert [gpu.capability for gpu in change.gpus_dropped] == dropped


@given(FLAGS, FLAGS)
def test_more_architectures_drop_nothing_and_the_way_back_is_the_reverse(some, more):
    old, new = facts(" ".join(some)), facts(" ".join(some + more))
    assert compare_builds(old, new).gpus_dropped == []
    assert compare_builds(old, new).gpus_added == compare_builds(new, old).gpus_dropped
    assert lines(new, new) == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("11.8", "12.1", "11.8 -> 12.1, which needs NVIDIA driver 525 or later (was 450)"),
        ("12.4", "12.8", "12.4 -> 12.8, with the same oldest NVIDIA driver"),
        (
            "13.0",
            "99.0",
            "13.0 -> 99.0; look up the driver that it needs in NVIDIA's release notes",
        ),
        (None, "13.0", "none -> 13.0, which needs NVIDIA driver 580 or later"),
        ("13.0", None, "13.0 -> none, so it cannot use an NVIDIA GPU"),
    ],
)
def test_cuda_comes_with_its_driver(old, new, words):
    assert lines(facts(cuda=old), facts(cuda=new)) == [f"CUDA: {words}"]


def test_a_gpu_with_no_name_is_given_by_its_capability():
    assert lines(facts("sm_60 sm_70"), facts("sm_70 sm_130")) == [
        "No longer runs on Pascal (P100, P40, GTX 10 series)",
        "Now also runs on compute capability 13.0",
    ]
