"""`repro run` when it is interrupted or killed, and when a rank floods it with output."""

import json
import os
import signal

import psutil
import pytest

from tests.support import (
    GLOO,
    PLAIN,
    eventually,
    is_alive,
)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_controller_and_results_are_kept(project, torch_python, number):
    started = project.folder / "started"
    project.add("quick", "", "pass")
    stubborn = f"""
        import signal, subprocess
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.run("setsid sleep 1000 &", shell=True)
        open({str(started)!r}, "a").write(".")
        time.sleep(1000)
    """
    project.add("warm", "timeout = 900", GLOO if number == signal.SIGKILL else PLAIN, stubborn)
    project.add("fresh", "timeout = 900", PLAIN, stubborn)
    with project.start("run", f"--python={torch_python}", "--record", "-j3") as controller:
        try:
            assert eventually(lambda: started.exists() and started.stat().st_size == 4)
            assert eventually(
                lambda: list(project.folder.glob(".repro/runs/*/*/quick/result.json"))
            )
            family = controller.children(recursive=True)
        finally:
            controller.send_signal(number)
        assert len(family) >= 12
        assert eventually(lambda: not any(map(is_alive, family)), seconds=3)
        controller.communicate()
    assert controller.returncode == (-number if number == signal.SIGKILL else 130)
    report = project.call("report").output
    assert "quick" in report and "Interrupted" in report
    if number == signal.SIGINT:
        project.add("warm", "", "pass")
        project.add("fresh", "", "pass")
        resumed = project.run(f"--python={torch_python}", "--resume")
        assert len(resumed.results) == 3 and "quick [" not in resumed.output


def test_a_gigabyte_of_output_is_bounded_and_still_searched(project, torch_python):
    flood = r"""
        for index in range(1000):
            megabyte = (b"\xff\xfe" + b"text" * 12) * 20_000
            os.write(1 + index % 2, megabyte + b"needle" * (index == 500))
    """
    project.add("flood", 'ranks = 1\ntimeout = 250\nsymptom = {prints = "needle"}', PLAIN, flood)
    peak = 0
    with project.start("run", f"--python={torch_python}", "--json=out.json") as controller:
        while controller.poll() is None:
            peak = max(peak, controller.memory_info().rss)
            psutil.wait_procs([controller], timeout=0.1)
    (result,) = json.loads((project.folder / "out.json").read_text())["results"]
    assert result["outcome"] == "reproduces"
    assert result["reason"].startswith("rank 0 printed: needle")
    assert 0 < peak < 300e6
    assert os.path.getsize(result["ranks"][0]["log"]) < 2e6
