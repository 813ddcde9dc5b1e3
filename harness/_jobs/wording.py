"""A job's result in words, for every format."""

import os
import re
from collections.abc import Iterator

from harness._base.words import counted, first_few
from harness._jobs.rules.cost import Cost, Measure, Spread
from harness._jobs.rules.result import JobResult, Touched
from harness._rules.finding import Item

_MEASURES: dict[Measure, str] = {
    "step_time": "step time",
    "host_memory": "peak host memory",
    "device_memory": "peak device memory",
}
_WORTH_A_HEADLINE = 1.5  # A cost that grows this much is named first, even with no limit.
_TOUCHES_SHOWN = 4
_WARNINGS_SHOWN = 5
_NOT_COMPARED_SHOWN = 10


def job_headline(job: JobResult) -> str:
    """Return what became of a job in a few words."""
    parts = [
        {
            "agrees": job.extent or ("trains alike" if job.has_steps else "runs"),
            "diverges": f"diverges at step {job.step} ({job.what})"
            if job.step
            else f"diverges in its {job.what}",
            "fails": f"fails on {job.environment}",
            "unanswered": "has no answer",
        }[job.outcome]
    ]
    if job.outcome == "agrees" and job.not_compared:
        parts[0] += f" (not compared: {first_few(job.not_compared, 2)})"
    if job.resume and job.resume_findings.keys() - {"back"}:
        fails = "fails" in job.resume.on_new
        parts.append("does not resume" if fails else "has no answer on resuming")
    parts += [
        f"takes {cost.ratio:.1f} times the {_MEASURES[measure]}"
        for measure, cost in job.costs.items()
        if cost.is_over_limit or (cost.is_higher and cost.ratio >= _WORTH_A_HEADLINE)
    ]
    return f"{job.name} {', and '.join(parts)}"


def job_items(job: JobResult, *, is_explained: bool = False) -> Iterator[Item]:
    """Describe a job. Where no call explains a divergence, the catalogue's guesses are given."""
    yield Item(f"{job.outcome.capitalize()}: {job.reason}", job.details)
    if job.not_compared[2:] or (job.not_compared and job.outcome != "agrees"):
        yield Item(f"Not compared: {first_few(job.not_compared, _NOT_COMPARED_SHOWN)}")
    yield from _resuming(job)
    if job.costs:
        lines = [_cost(measure, cost, job) for measure, cost in job.costs.items()]
        yield Item("Cost, with its spread", lines)
    yield from _touches(job, guesses=job.outcome == "diverges" and not is_explained)
    if job.warnings:
        more = len(job.warnings) - _WARNINGS_SHOWN
        lines = [*job.warnings[:_WARNINGS_SHOWN], *[f"and {more} more"] * (more > 0)]
        yield Item(f"Warnings only on {job.environment}", lines)
    yield from (Item(f"Note: {note}") for note in job.notes)


def _resuming(job: JobResult) -> Iterator[Item]:
    if job.resume is None:
        if job.outcome in ("agrees", "diverges") and job.has_steps:
            yield Item("Checkpoints were not tested: there is no resume command")
        return
    ways = {
        "forward": (job.resume.forward, job.current, job.environment),
        "own": (job.resume.own, job.environment, job.environment),
        "back": (job.resume.back, job.environment, job.current),
    }
    for way, (outcome, writer, reader) in ways.items():
        what = f"{reader} resumes a checkpoint of {writer}"
        if outcome == "passes":
            yield Item(f"Checkpoints: {what}")
        elif finding := job.resume_findings.get(way):
            word = "Rollback risk" if way == "back" else "Checkpoints"
            cannot = f"{reader} cannot resume a checkpoint of {writer}"
            text = f"{word}: {cannot}" if outcome == "fails" else f"No answer on whether {what}"
            yield Item(text, [finding.reason, *finding.details])


def _cost(measure: Measure, cost: Cost, job: JobResult) -> str:
    unit, scale = ("MB", 1e-6) if measure != "step_time" else ("ms", 1e3)

    def shown(spread: Spread) -> str:
        middle, low, high = (
            f"{each * scale:,.{0 if spread.middle * scale >= 20 else 2}f}"
            for each in (spread.middle, spread.low, spread.high)
        )
        return f"{middle} {unit}" + f" ({low} to {high})" * (low != high)

    limit = f", {'over' if cost.is_over_limit else 'within'} the limit of {cost.limit or 0:.0%}"
    return (
        f"{_MEASURES[measure]}: {shown(cost.old)} on {job.current}, {shown(cost.new)} on "
        f"{job.environment}: {cost.ratio - 1:+,.0%}{limit * (cost.limit is not None)}"
    )


def _touches(job: JobResult, *, guesses: bool) -> Iterator[Item]:
    """List the breaks that it surely touches, and any change that may explain why it diverges."""
    breaks = [each for each in job.touches if each.effect in ("breaks", "refused")]
    listed = [each for each in breaks if each.certainty == "yes"]
    if guesses:
        # Random numbers were aligned, so a change in them explains nothing.
        fixes = [each for each in job.touches if each.effect == "fixes"]
        silent = (each for each in (*breaks, *fixes) if each.is_silent and each not in listed)
        listed += [each for each in silent if not each.repro.endswith("_stream")]
    listed.sort(key=lambda each: job.outcome == "diverges" and not _concerns(each, job))
    listed = listed[:_TOUCHES_SHOWN]
    for each in listed:
        verb = "Touches" if each.certainty == "yes" else "May touch"
        fixed = f", which {job.environment} fixes" * (each.effect == "fixes")
        yield Item(f"{verb} {each.repro}{fixed}: {each.title}", list(_about(each)))
    old = [e.repro for e in job.touches if e.effect == "remains" and e.certainty == "yes"]
    if old:
        yield Item(f"Touches {counted(len(old), 'failure')} that both have: {first_few(old, 3)}")


def _concerns(touched: Touched, job: JobResult) -> bool:
    """Tell whether a repro's area is one that can change what differs first."""
    areas = {
        "data": ("data/", "rng/", "tensor/"),
        "learning rate": ("optim/",),
        "loss": ("nn/", "tensor/", "amp/", "compile/", "rng/"),
        "gradients": ("autograd/", "ddp/", "fsdp", "dtensor/", "compile/"),
        "update": ("optim/",),
        "weights": ("optim/",),
        "outputs": ("nn/", "tensor/", "amp/", "compile/", "autograd/"),
        "files": ("serialization/", "checkpoint/", "autograd/", "tensor/"),
    }
    return touched.repro.startswith(areas[job.what or "data"])


def _about(touched: Touched) -> Iterator[str]:
    if sites := [f"{_short(each.file)}:{each.line}" for each in touched.sites]:
        yield f"at {first_few(sites, 3)}"
    if touched.doubt:
        yield f"if {touched.doubt}"
    if touched.remedy and touched.effect != "fixes":
        yield f"remedy: {touched.remedy}"


def _short(file: str) -> str:
    """Return a path from its package, or else from here."""
    return re.sub(r".*/(site|dist)-packages/", "", file.removeprefix(os.getcwd() + os.sep))
