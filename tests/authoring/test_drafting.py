"""How `repro new` drafts a repro from a report: escaping, redaction, symptoms and advice."""

import ast
import re
from dataclasses import replace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harness._authoring.draft import Body
from harness._authoring.drafting import draft_from_report, redactor_for
from harness._authoring.patterns import message_pattern
from harness._authoring.redaction import Redactor
from harness._authoring.review import review
from harness._catalogue.header import parse_header
from harness._logs.report import Cause, Report
from harness._rules.observation import Frame
from tests.made_up import repro_with
from tests.support import source

BREAKERS = [
    *('"""', "'''", '"', "'", "\\", "\\N{", "\\u", "#", "{", "[", "(", ";", " ", "\t", ": "),
    *("\n", "\r", "\r\n", "\0", "\x0c", "\x1b[0m", "\x7f", "\x85", "\u2028", "\ud800", "\ufeff"),
    *("\n# ///\n", "\n# /// script\n", "\n[tool.repro]\n", "\nranks = 7\n", "# coding: utf-7\n"),
    *("\nbreak_out()\n", "word", "12", "/home/alice/", "10.1.2.3", "token=", "\nValueError: "),
]
TEXT = st.lists(st.sampled_from(BREAKERS) | st.text(max_size=3), max_size=12).map("".join)
MAYBE = st.none() | TEXT
CAUSES = st.builds(
    Cause,
    type=st.just("RuntimeError") | MAYBE,
    signal=st.just("SIGABRT") | MAYBE,
    hang=st.booleans(),
    message=MAYBE,
    ranks=st.none() | st.tuples(st.integers(0, 10**6)),
    stack=st.lists(st.builds(Frame, TEXT, st.integers(0, 99), TEXT, TEXT), max_size=2).map(tuple),
    status=st.none() | st.integers(-300, 300),
    secondhand=st.sampled_from([False, False, True]),
)


def reports(scripts):
    return st.builds(
        Report,
        cause=st.none() | CAUSES,
        world_size=st.none() | st.integers(0, 10**6),
        torch=MAYBE,
        env=st.dictionaries(st.just("TORCH_LOGS") | TEXT, TEXT, max_size=2),
        script=scripts,
        text=TEXT,
    )


def written(report):
    return str(draft_from_report(report, redactor_for(report)))


def code_of(text):
    """As Python would read the file. The strings are blanked, since redaction changes them."""
    tree = ast.parse(text.encode())
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            node.value = ""
    return [ast.dump(statement) for statement in tree.body[ast.get_docstring(tree) is not None :]]


SKELETON = code_of(Body.of(None, Redactor()).source)


@example(Report(cause=Cause(signal=" ")))
@given(reports(st.none()))
def test_no_text_of_a_report_becomes_code_or_a_header_key(report):
    text = written(report)
    assert code_of(text) == SKELETON
    header = parse_header(text)
    assert header.model_fields_set <= {"dependencies", "title", "ranks", "env", "symptom"}
    assert len(header.symptom) == 1 and set(header.env) <= {"TORCH_LOGS"}


@given(reports(TEXT.map(lambda text: f"not python ?\n{text}")))
def test_a_script_that_does_not_parse_stays_a_comment(report):
    text = written(report)
    assert code_of(text) == SKELETON and "#   not python ?" in text
    assert parse_header(text).symptom


@given(TEXT, TEXT, TEXT)
def test_a_script_keeps_its_code_whatever_its_strings_and_comments_say(docstring, string, comment):
    def raw(text):
        return re.sub(r"['\\\0\ud800]", "", text)

    script = (
        f"'''{raw(docstring)}'''\nfrom __future__ import annotations\n"
        f"# {' '.join(raw(comment).split())}\nrun('''{raw(string)}''', {string!r})\n"
    )
    text = written(Report(script=script))
    assert code_of(text) == code_of("from __future__ import annotations\nrun('', '')")
    assert compile(text, "repro.py", "exec") and parse_header(text).title


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("load('/home/mquinn/run/last.pt')", "mquinn"),
        (r"load(r'C:\Users\mquinn\last.pt')", "mquinn"),
        ("# mquinn@login-3:~$ torchrun it.py", "mquinn|login-3"),
        ("# ask m.quinn@lab.example", "quinn|lab"),
        ("os.environ['MASTER_ADDR'] = 'bigbox'", "bigbox"),
        ("init('tcp://bigbox:29500')", "bigbox"),
        ("init(f'tcp://10.20.30.40:{port}')", r"10\.20"),
        ("connect('2001:db8::17')", "db8"),
        ("TCPStore('bigbox', 0)", "bigbox"),
        ("# on gpu-17.cluster.local", "gpu-17"),
        ("get('https://mquinn:hunter22@files.example/x')", "mquinn|hunter|files"),
        (f"login('hf_{'aB3' * 11}')", "aB3"),
        (f"wandb.login(key='{'a1' * 20}')", "a1a1"),
        ("connect(password='hunter22')", "hunter"),
        (f"headers = {{'Authorization': 'Bearer {'xY7' * 6}'}}", "xY7"),
        ("cd('/home/mquinn'); name = 'mquinn_run'", "mquinn"),
    ],
)
def test_what_is_private_is_removed_from_the_whole_file(line, secret):
    cause = Cause("RuntimeError", message=f"it failed at {line} again")
    text = written(Report(cause=cause, script=f"import torch\n{line}\n"))
    assert not re.search(secret, text)
    assert code_of(text) == code_of(f"import torch\n{line}\n")


def test_code_and_ordinary_strings_are_left_alone():
    script = """\
host = args.node
token = read_token_from_file2024()
print(f"{self.model.net} {host}", "cuda:0", "layers.0.net", "torch.distributed.elastic.local")
setup(pad_token="<pad>", key="optimizer.param_groups.0.lr", address="127.0.0.1:29500")
# See https://github.com/pytorch/pytorch/issues/1, and distributed_c10d.py:2617.
"""
    assert Body.of(script, Redactor("", script)).source == script


def test_only_torchs_own_variables_reach_the_header():
    env = {"TORCH_DISTRIBUTED_DEBUG": "DETAIL", "LD_PRELOAD": "a.so", "NCCL_SOCKET_IFNAME": "ib0"}
    text = written(Report(cause=Cause(hang=True), env={**env, "HF_TOKEN": "hunter22"}))
    assert parse_header(text).env == {"TORCH_DISTRIBUTED_DEBUG": "DETAIL"}
    assert "hunter22" not in text


@pytest.mark.parametrize(
    ("reported", "again", "another"),
    [
        (
            "Rank 1 has 146 params, while rank 0 has 98 params.",
            "Rank 0 has 2 params, while rank 11 has 4 params.",
            "Rank 1 has 146 buffers, while rank 0 has 98 buffers.",
        ),
        (
            "cannot open /data/run7/last.pt from <Saver object at 0x7f10c2a41d50> for writing",
            "cannot open out.pt from <Saver object at 0x55aa> for writing",
            "cannot open /data/run7/last.pt from <Saver object at 0x7f10c2a41d50> for reading",
        ),
        (
            "loss 0.25 drifts from tensor([1., 2.], device='cuda:0')",
            "loss nan drifts from tensor(3.)",
            "loss 0.25 is zero",
        ),
        (
            "[../gloo/pair.cc:598] shape [4, 8] does not fit 20.00 MiB on 10.0.0.7:29500 yet",
            "[/src/pair.cc:12] shape [] does not fit 1.50 GiB on 127.0.0.1:4 yet",
            "[../gloo/pair.cc:598] Connection closed by peer",
        ),
        (
            "ranks:dict_keys([0, 1])\nRuntimeError: Missing key in checkpoint: optim.0.lr.",
            "ranks:dict_keys([3])\nTraceback\nRuntimeError: Missing key in checkpoint: optim.2.lr.",
            "ranks:dict_keys([0, 1])\nValueError: Size mismatch",
        ),
        (
            "Error(s) in loading state_dict:\n\tMissing key(s): “bias”",
            'Error(s) in loading state_dict:\n  Missing key(s): "bias"',
            "Error(s) in loading state_dict:\n\tUnexpected key(s): bias",
        ),
    ],
)
def test_a_pattern_matches_another_run_but_not_another_failure(reported, again, another):
    pattern = message_pattern(reported, Redactor())
    assert [bool(re.search(pattern, m)) for m in (reported, again, another)] == [True, True, False]


@given(TEXT)
def test_a_pattern_holds_for_the_message_that_it_came_from(message):
    pattern = message_pattern(message, Redactor())
    assert pattern is None or (re.search(pattern, message) and not re.search(pattern, ""))


@pytest.mark.parametrize(
    ("cause", "script", "expected"),
    [
        (Cause("RuntimeError", message="Timed out", secondhand=True), "", {"match": "TODO"}),
        (Cause(hang=True), "", {"hangs": "TODO"}),
        (
            Cause(signal="SIGSEGV", stack=(Frame("/a/it.py", 3, "step", "gather(x)"),)),
            "def step():\n    gather(x)",
            {"signal": "SIGSEGV", "at": r"in step: gather\(x\)"},
        ),
        (
            Cause("KeyError", message="'weight'"),
            "dist.init_process_group()\nmp.spawn(work)",
            {"raises": "ProcessRaisedException", "match": "KeyError.*'weight'"},
        ),
    ],
)
def test_the_symptom_of_a_report(cause, script, expected):
    (symptom,) = parse_header(written(Report(cause=cause, script=script))).symptom
    assert all(getattr(symptom, key).startswith(value) for key, value in expected.items())


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("os.environ['MASTER_PORT'] = '29500'", "hard-coded port"),
        ("init(init_method='tcp://localhost:23456')", "hard-coded port"),
        ("os.environ.setdefault('MASTER_PORT', '29500')", None),
        ("init('nccl')", "nccl or cuda may not be needed"),
        ("x.to(f'cuda:{rank}')", "nccl or cuda may not be needed"),
        ("x.cuda()", "nccl or cuda may not be needed"),
        ("dist.init_process_group()\nmp.spawn(work)", "spawns its own ranks"),
        ("print(result)", "a print where an assert belongs"),
        ("assert x\nprint(torch.equal(x, y))", "a print where an assert belongs"),
        ("assert x\nprint(x)", None),
        ("load('/mnt/data/x.pt')", "a path of one machine"),
    ],
)
def test_what_the_author_must_review_is_pointed_out(code, expected):
    advice = review(replace(repro_with(parse_header(source())), source=code))
    assert [(a.line, expected in a.text) for a in advice] == (
        [(len(code.splitlines()), True)] if expected else []
    )
