"""Which doubts a run settles, and what the gate then makes of them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._calls.doubts import checked_sites
from harness._calls.replay import Replayed
from harness._catalogue.repro import ReproFile
from harness._rules.finding import CALLS, REPROS, Checked, Finding, Side, Site, Touch
from harness._rules.gate import gate
from harness._rules.policy import Policy
from tests.support import WRONG_RESULT, source

ERROR = 'symptom = {raises = "TypeError"}'
HANDOFF = f'{ERROR}\nhandoff = {{write = ["w"], read = ["r"]}}'
SITE = Site("train.py", 0, 3)


@pytest.mark.parametrize(
    ("keys", "has_run", "calls", "trains_alike", "is_checked"),
    [
        (ERROR, True, [], False, True),
        (ERROR, False, [], True, False),
        (HANDOFF, True, [], True, False),
        (WRONG_RESULT, True, [], False, False),  # That no test failed is weak evidence.
        (WRONG_RESULT, True, [], True, True),
        (WRONG_RESULT, True, [("clamp", 3, "alike")], False, True),
        (WRONG_RESULT, True, [("add", 3, "alike")], False, False),
        (WRONG_RESULT, True, [("clamp", 3, "alike"), ("clamp", 3, "left out")], False, False),
        (WRONG_RESULT, True, [("clamp", 3, "gradient")], True, False),
        (WRONG_RESULT, True, [("clamp", 3, "alike"), ("clamp", 9, "gradient")], False, True),
    ],
)
def test_a_site_is_checked_only_on_evidence(
    tmp_path, keys, has_run, calls, trains_alike, is_checked
):
    (path := tmp_path / "r.py").write_text(source(f'{keys}\ntrigger = {{uses = "torch.clamp()"}}'))
    replayed = [
        Replayed(
            call=f"torch.{name}", site=(SITE.file, n), caller=(SITE.file, n), test="", kind=kind
        )
        for name, n, kind in calls
    ]
    doubts, repros = {"r": Touch("maybe", [SITE], "it ties")}, [ReproFile(path, tmp_path).read()]
    ran = [SITE] if has_run else []
    found = checked_sites(doubts, repros, ran, replayed, trains_alike=trains_alike)
    assert found == ({"r": [SITE]} if is_checked else {})


@given(st.lists(st.sampled_from(["fine", "differs", "never ran"]), min_size=1, max_size=4))
def test_only_the_sites_that_never_ran_keep_the_question_open(fates):
    sites = {Site("train.py", 0, line): fate for line, fate in enumerate(fates)}

    def those(fate):
        return tuple(site for site in sites if sites[site] == fate)

    new, own = Side(name="new"), {"environment": "new", "effect": "breaks", "summary": "s"}
    doubt = Finding(check=REPROS, name="r", cell=("r", "new"), **own)
    call = Finding(check=CALLS, name="torch.clamp", repros=["r"], sites=those("differs"), **own)
    checked = [
        Checked(check=REPROS, new=new, findings=[doubt]),
        Checked(check="code", new=new, touches={"r": Touch("maybe", list(sites), "it ties")}),
        Checked(
            check="jobs",
            new=new,
            findings=[call] if call.sites else [],
            checked_sites={"r": those("fine")},
        ),
    ]
    answer = gate(checked, Policy("upgrade"), {})
    assert answer.status == (1 if "differs" in fates else 3 if "never ran" in fates else 0)
    if "never ran" in fates:
        assert answer.findings[0].sites == those("never ran")
