"""`repro nightly`, run several times in a row."""

import signal

from devtools.local_index import add_torch, add_wheel
from harness._rules.records import Build
from tests.scale_support import FRESH, add_flips, install_extra, read
from tests.support import eventually, venv_beside


def test_a_change_is_reported_once_and_a_broken_environment_every_night(
    project, torch_python, monkeypatch
):
    index = project.folder / "index"
    release = add_torch(index, torch_python)
    add_wheel(index, "extra", "1", {})
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.folder / "cache"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.as_uri())
    (project.folder / "matrix.yaml").write_text(
        "current: broken\nenvironments:\n- {name: broken, interpreter: ./gone, groups: nightly}\n"
        f"- {{name: next, torch: {release}, python: {torch_python}, candidate: true, "
        "groups: nightly}\n- {torch: 0.9}"
    )
    add_flips(project)
    first = read(project, "nightly")
    assert (first.status, first["flips_back", "next"]["change"]) == (3, "new")

    add_wheel(index, "extra", "2", {})
    second = read(project, "nightly")
    assert second.status == 1
    assert second.answer(("flips_to_failing", "next")) == ("reproduces", "regressed", "worse")
    assert second.answer(("flips_back", "next")) == ("passes", "fixed", "better")
    torch = second["flips_back", "next"]["torch"]
    assert f"on torch {torch} (extra 1, now 2); now 'passes' on torch {torch}" in second.output

    third = read(project, "nightly", "--env=next", "--strict")
    assert third.status == 0 and "No news" in third.output and "flips" not in third.output
    assert third.answer("flips_to_failing") == ("reproduces", "regressed", "same")

    still_broken = read(project, "nightly", "--env=broken")
    assert still_broken.status == 3 and "No news" not in still_broken.output
    assert not project.ledger.read()
    assert len(list(project.folder.glob(".repro/runs/nightly-*"))) == 4


def test_a_resumed_night_reports_earlier_changes_and_reruns_what_has_a_new_build(
    project, torch_python
):
    python = venv_beside(torch_python, project.folder / "prod")
    (project.folder / "matrix.yaml").write_text(
        f"environments: [{{name: prod, interpreter: {python}}}]"
    )
    add_flips(project)
    attempts, hold = project.folder / "attempts", project.folder / "hold"
    project.add("counted", FRESH, f"open({str(attempts)!r}, 'a').write('.')")
    project.add(
        "slow", FRESH, f"import os, time\nwhile os.path.exists({str(hold)!r}): time.sleep(0.05)"
    )
    project.seen("flips_to_failing", "prod", "passes", Build(torch="1.0.0", python="3.8.0"))
    install_extra(python, 2)
    hold.touch()
    with project.start("nightly", "-j2") as process:
        assert eventually(lambda: len(list(project.folder.glob(".repro/**/result.json"))) == 3)
        assert "another nightly run" in project.call("nightly").output
        process.send_signal(signal.SIGKILL)

    hold.unlink()
    install_extra(python, 1)
    ran = read(project, "nightly")
    assert "Resuming nightly-" in ran.output and attempts.read_text() == "."
    assert ran["flips_back"]["outcome"] == "reproduces"
    assert ran["flips_to_failing"]["outcome"] == "passes"
    assert ran.status == 1 and "Worse than last night on prod (1)\n  flips_to_failing" in ran.output


def test_a_nightly_needs_named_environments(project):
    ran = project.call("nightly")
    assert ran.status == 2 and "matrix.yaml" in ran.output
