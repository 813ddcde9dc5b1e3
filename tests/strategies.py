from hypothesis import strategies as st

from harness._rules.records import Build, Record

OUTCOMES = st.sampled_from(["reproduces", "passes", "differs", "skipped", "error"])
OBSERVED = st.sampled_from(["reproduces", "passes", "differs"])
RELEASES = ["2.6.0", "2.9.1", "2.10.0", "2.13.0"]
BUILDS = st.builds(
    Build,
    torch=st.sampled_from([*RELEASES, "2.10.0+cpu", "2.13.0.dev20260101"]),
    python=st.just("3.11.0"),
    packages=st.sampled_from([{}, {"numpy": "2.0"}]),
)
RECORD = Record(
    outcome="reproduces",
    build=Build(torch="2.6.0", python="3.11.0"),
    hits=3,
    attempts=9,
    fingerprint="f",
)


@st.composite
def records(draw, outcomes=OUTCOMES, builds=BUILDS):
    outcome, attempts = draw(outcomes), draw(st.integers(1, 12))
    return Record(
        outcome=outcome,
        build=draw(builds),
        hits=draw(st.integers(1, attempts)) if outcome == "reproduces" else 0,
        attempts=attempts,
        remedies=draw(st.dictionaries(st.just("--fix"), OBSERVED))
        if outcome == "reproduces"
        else {},
        fingerprint=draw(st.sampled_from(["now", "now", "now", "stale"])),
    )
