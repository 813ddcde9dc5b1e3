"""A report of 1,000 repros by 20 releases, with a year of nights. Exits 1 on a miss.

The outcomes are made up, and are written to a temporary folder only.
"""

import argparse
import contextlib
import itertools
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

from devtools.environments import PROJECT
from harness._catalogue.discovery import find_repros, read_repros
from harness._catalogue.repro import LEDGER_FOLDER, Repro
from harness._pipeline.conclusion import as_json
from harness._repros.check import check_environments
from harness._rules.attempts import Attempts, Evidence, RankSummary, Tally
from harness._rules.baseline import Baseline
from harness._rules.gate import gate
from harness._rules.judge import result_of
from harness._rules.measurement import Measurement
from harness._rules.outcome import Outcome
from harness._rules.policy import Policy
from harness._rules.records import Build, Record
from harness._rules.result import Results
from harness._store.history import PastEnvironment, PastRun
from harness._store.ledger import Ledger
from harness._store.run_folder import HISTORY, RunFolder

REPROS, NIGHTS = 1000, 365
RELEASES = [f"2.{minor}.0" for minor in range(20)]
PLATFORM = "linux-x86_64-cpu"
STACK = tuple(f"/env/site-packages/torch/module.py:{line} in call: work()" for line in range(12))
LOG = "\n".join(STACK) * 4

Outcomes = dict[str, list[Outcome]]  # By release, then in the order of the repros.


def make_catalogue() -> list[Repro]:
    shipped = itertools.cycle(find_repros([PROJECT / "repros"]))
    Path("repros", LEDGER_FOLDER).mkdir(parents=True)
    for index, file in zip(range(REPROS), shipped, strict=False):
        copy = Path("repros", f"{file.name}_{index}.py")
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(file.path, copy)
    return read_repros([])


def make_ledger(repros: list[Repro], chance: random.Random) -> Outcomes:
    """Record each failure as appearing in one release and being fixed in a later one."""
    spans = [range(*sorted(chance.sample(range(-3, 24), 2))) for _ in repros]
    outcomes: Outcomes = {}
    for index, release in enumerate(RELEASES):
        outcomes[release] = ["reproduces" if index in span else "passes" for span in spans]
        records = {
            repro.name: Record(
                outcome=outcome,
                build=Build(torch=f"{release}+cpu", python="3.11.7"),
                hits=int(outcome == "reproduces"),
                attempts=chance.randint(5, 9),
                fingerprint=str(repro.fingerprint),
            )
            for repro, outcome in zip(repros, outcomes[release], strict=True)
        }
        Ledger(Path("repros", LEDGER_FOLDER)).record(PLATFORM, release, records)
    return outcomes


def night(days_ago: int) -> str:
    return f"nightly-{datetime.now(UTC) - timedelta(days_ago):%Y%m%d-%H%M%S}"


def make_year(repros: list[Repro], outcomes: Outcomes, chance: random.Random) -> None:
    names = tuple(repro.name for repro in repros)
    for days_ago in range(1, NIGHTS):
        environments = []
        for release in RELEASES:
            letters = [outcome[0] for outcome in outcomes[release]]
            letters[chance.randrange(REPROS)] = chance.choice("rpdeP")
            environments.append(
                PastEnvironment(
                    name=release, platform=PLATFORM, torch=release, outcomes="".join(letters)
                )
            )
        run = night(days_ago)
        past = PastRun(run=run, interrupted=False, repros=names, environments=tuple(environments))
        HISTORY.keep(past)


def make_last_night(repros: list[Repro], outcomes: Outcomes) -> RunFolder:
    folder = RunFolder.create(night(0))
    for release in RELEASES:
        for repro, outcome in zip(repros, outcomes[release], strict=True):
            ranks = []
            for rank in range(2):
                log = folder.path / release / repro.name / outcome / f"rank-{rank}.log"
                if outcome == "reproduces":
                    log.parent.mkdir(parents=True, exist_ok=True)
                    log.write_text(LOG)
                    ranks.append(RankSummary(rank=rank, end="hung", stack=STACK, log=str(log)))
                else:
                    ranks.append(RankSummary(rank=rank, end="finished", log=str(log)))
            evidence = Evidence(reason=outcome, ranks=tuple(ranks))
            measurement = Measurement(
                environment=release,
                trial=Attempts(warm=Tally.of([outcome]), evidence={outcome: evidence}),
                fingerprint=repro.fingerprint,
                platform=PLATFORM,
                build=Build(torch=f"{release}+cpu", python="3.11.7"),
            )
            folder.save(result_of(repro, measurement, Baseline(), Policy()), measurement)
    return folder


def build(page: str) -> float:
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", "harness", "report", f"--html={page}"], check=True)
    seconds = time.perf_counter() - began
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"  {os.path.getsize(page) / 1e6:.1f} MB, in {cpu:.1f} s of CPU time")
    return seconds


def seconds_to_open(page: str, executable: str) -> float:
    """Time the page until the browser has painted its grid."""
    painted = """() => new Promise((done) => requestAnimationFrame(
        () => requestAnimationFrame(() => done(performance.now()))))"""
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=executable).new_page()
        tab.set_default_timeout(0)
        devtools = tab.context.new_cdp_session(tab)
        devtools.send("Performance.enable")
        tab.goto(Path(page).absolute().as_uri())
        seconds = float(tab.evaluate(painted)) / 1000
        metrics = {
            m["name"]: m["value"] for m in devtools.send("Performance.getMetrics")["metrics"]
        }
        print(f"Opened {page} in {metrics['ProcessTime']:.2f} s of the renderer's CPU time")
        if tab.inner_text("#count") != f"{REPROS} of {REPROS}":
            sys.exit(f"{page} does not show its grid")
        return seconds


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    browser = shutil.which(os.environ.get("REPRO_TEST_BROWSER", "chromium"))
    if browser is None:
        sys.exit("install chromium, or name a browser like it in REPRO_TEST_BROWSER")
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        repros = make_catalogue()
        outcomes = make_ledger(repros, chance)
        make_year(repros, outcomes, chance)
        targets = [("seconds to build, every cell from the ledger", build("ledger.html"), 15)]
        last = make_last_night(repros, outcomes)
        results = Results(current=None, results=tuple(result for result, _ in last.saved()))
        answer = gate(list(check_environments(results, "nightly")), Policy("nightly"), {})
        last.save_all(answer, as_json(answer, results))
        targets.append(("seconds to build, every cell from a run", build("run.html"), 15))
        for origin in ("ledger", "run"):
            seconds = seconds_to_open(f"{origin}.html", browser)
            targets.append((f"seconds to open the {origin}'s page", seconds, 2))
        size = sum(path.stat().st_size for path in HISTORY.folder.iterdir())
    print(f"{NIGHTS} nights of history: {size / 1e6:.1f} MB")
    for name, value, bound in targets:
        print(f"{name:<45}{value:8.2f}  < {bound:<5} {'ok' if value < bound else 'MISSED'}")
    return int(any(value >= bound for _, value, bound in targets))


if __name__ == "__main__":
    sys.exit(main())
