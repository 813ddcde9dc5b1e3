"""What `repro upgrade` says of the two builds themselves."""

import ast
import subprocess

from harness._rules.records import BuildFacts
from tests.cli.support import ONE, old_to_new, upgrade
from tests.support import PLATFORM, WRONG_RESULT

OLD = BuildFacts(
    torch="2.6.0",
    cuda="12.4",
    architectures=("sm_70", "sm_75", "sm_80"),
    cxx11_abi=False,
    oldest_python="3.9",
)
NEW = BuildFacts(
    torch="2.13.0",
    cuda="13.0",
    architectures=("sm_75", "sm_80"),
    cxx11_abi=True,
    oldest_python="3.10",
    oldest_glibc="2.28",
)


def offline(project, *recorded):
    project.add("a", WRONG_RESULT)
    for release in ("2.6.0", "2.13.0"):
        project.seen("a", release, "passes")
    for facts in recorded:
        project.ledger.record(PLATFORM, facts.torch, {}, facts)
    return upgrade(project, "2.6.0", "2.13.0", "--offline", "--markdown=upgrade.md")


def test_what_differs_is_told_and_does_not_gate(project):
    ran, summary = offline(project, OLD, NEW)
    assert ran.status == 0
    assert (
        "The build\n"
        "  No longer runs on Volta (V100)\n"
        "  CUDA: 12.4 -> 13.0, which needs NVIDIA driver 580 or later (was 525)\n"
        "  C++ ABI: pre-C++11 -> C++11, so rebuild your C++ and CUDA extensions for it\n"
        "  Oldest Python: 3.9 -> 3.10\n"
        "  Oldest glibc: not stated -> 2.28\n"
    ) in ran.output
    assert "- No longer runs on Volta" in (project.folder / "upgrade.md").read_text()
    build = summary["build"]
    assert build["gpus_dropped"] == [
        {"capability": "7.0", "generation": "Volta", "examples": "V100"}
    ]
    assert (build["gpus_added"], build["differences"]["oldest_driver"]) == ([], ["525", "580"])


def test_offline_says_which_side_was_not_recorded(project):
    ran, summary = offline(project, NEW)
    assert (ran.status, summary["build"]["from"], summary["build"]["gpus_dropped"]) == (
        0,
        None,
        None,
    )
    assert "Not compared: the ledger lacks the build of 2.6.0" in ran.output


def test_a_real_torch_gives_the_same_facts_live_and_from_the_ledger(project, torch_python):
    project.add("a", ONE + "fresh = true\n" + WRONG_RESULT, "assert False, 'wrong result'")
    ran, live = old_to_new(project, torch_python)
    assert "The build" not in ran.output
    project.run("--env=old", "--env=new", "--record")
    assert upgrade(project, "old", "new", "--offline")[1]["build"] == live["build"]
    asks = "import torch; print((torch.version.cuda, torch.compiled_with_cxx11_abi()))"
    cuda, abi = ast.literal_eval(subprocess.check_output([torch_python, "-c", asks], text=True))
    facts = live["build"]["to"]
    assert (facts["cuda"], facts["cxx11_abi"], bool(facts["architectures"])) == (
        cuda,
        abi,
        bool(cuda),
    )
    assert facts["oldest_python"].startswith("3.")
