"""How `repro new` reads a careless report, and makes its code run as a repro."""

import ast
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._authoring.adapting import adapt, with_arguments
from harness._authoring.drafting import draft_from_report, redactor_for
from harness._authoring.patterns import message_pattern
from harness._authoring.redaction import Redactor
from harness._authoring.review import review
from harness._authoring.to_cpu import script_on_cpu
from harness._catalogue.repro import ReproFile
from harness._code.review import fires_on_its_own_script
from harness._logs.reader import read_report
from tests.support import source

SCRIPT = "import torch\n\ntorch.cat([])\n"
WORDS = "expected a non-empty list of Tensors"
ERROR = f"ValueError: {WORDS}"


def fenced(code):
    return f"\n```python\n{code}\n```\n"


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    """Return the repro that `new` writes for a report."""
    folder = tmp_path_factory.mktemp("drafts")

    def draft(text):
        (folder / "report.md").write_text(text)
        given = read_report([folder / "report.md"])
        report = adapt(given, gpu=None).report
        (folder / "new.py").write_text(str(draft_from_report(report, redactor_for(given))))
        return ReproFile(folder / "new.py", folder).read()

    return draft


def code_of(repro):
    return ast.unparse(repro.tree.body[1:])


@pytest.mark.parametrize(
    "report",
    [
        *(
            sentence + fenced(SCRIPT)
            for sentence in (
                f"Joining gives `{ERROR}` for every empty batch.",
                f"`{ERROR}` is all that I get.",
                f"It ends in ``[rank0]: {ERROR}`` each morning.",
                f"It says “{ERROR}” and stops.",
                f"It says '{ERROR}' and stops.",
                f"I got **{ERROR}** yesterday.",
                f"I got <code>{ERROR}</code> yesterday.",
                f"It raises `ValueError`: `{WORDS}` for empty batches.",
                f'It raises `ValueError("{WORDS}")` for empty batches.',
                f'It raises a ValueError with the message "{WORDS}" for empty batches.',
                f"It fails ({ERROR}) for empty batches.",
                f"I get {ERROR} when the batch is empty.",
                f"I get {ERROR}. Is that meant?",
            )
        ),
        *(
            fenced(f"{imports}{code}")
            for imports in ("import torch\n", "")
            for code in (
                f"torch.cat([])  # {ERROR}",
                f"torch.cat([])  # <-- raises {ERROR}",
                f"# torch.ones(1)[3]  # IndexError: out of bounds\ntorch.cat([])  # {ERROR}",
                f"# torch.ones(1)[3]\n# IndexError: out of bounds\n\ntorch.cat([])\n# {ERROR}",
                f"torch.ones(1)  # no TypeError: this is fine\n# Fails with {ERROR}\ntorch.cat([])",
                f'torch.cat([])\n# Traceback (most recent call last):\n#   f("a")\n# {ERROR}',
                f'torch.cat([])\n"""\n{ERROR}\n"""',
                f"torch.cat([])\n{ERROR}",
            )
        ),
    ],
)
def test_a_quoted_error_becomes_the_symptom_and_no_more(drafted, report):
    repro = drafted(report)
    (symptom,) = repro.header.symptom
    assert (symptom.raises, symptom.match) == ("ValueError", WORDS)
    assert "torch.cat([])" in code_of(repro)


def test_backticks_within_a_quoted_error_do_not_end_it(drafted):
    report = "I get `TypeError: Expected parameter `tensor` of type Tensor` daily." + fenced(SCRIPT)
    assert drafted(report).header.symptom[0].match == "Expected parameter `tensor` of type Tensor"


def test_a_comment_tells_where_it_hangs(drafted):
    repro = drafted(fenced("import torch\ndef load():\n    next(batches)  # hangs here\nload()"))
    assert repro.header.symptom[0].hangs == r"in load: next\(batches\)"


def test_a_line_that_cannot_wait_is_not_the_place_of_a_hang(drafted):
    repro = drafted(fenced("import torch\nsize = 9  # hangs above 8\ntorch.eye(size).inverse()"))
    assert repro.header.symptom[0].hangs.startswith("TODO")


def test_a_hang_in_a_forked_child_is_sought_in_its_parent_and_with_several_threads(drafted):
    code = "def work():\n    torch.eye(999)  # stuck\nchild = mp.Process(target=work)\nchild.join()"
    header = drafted(fenced(f"import torch\n{code}")).header
    assert header.symptom[0].hangs == r"in <module>: child\.join\(\)"
    assert header.env == {"OMP_NUM_THREADS": "2"}


@pytest.mark.parametrize(
    ("words", "signal"),
    [
        ("dies:\n# traceback : Signal 8 (SIGFPE) received by PID 7", "SIGFPE"),
        ("Floating point exception (core dumped)", "SIGFPE"),
        ("Aborted (core dumped)", "SIGABRT"),
        ("Bus error", "SIGBUS"),
        ("segfaults", "SIGSEGV"),
    ],
)
def test_a_comment_tells_of_a_crash_in_the_call_after_its_inputs(drafted, words, signal):
    code = f"import torch\n\n# {words}\nrows = torch.ones(0)\ntorch.mode(rows)\nprint(rows)"
    (symptom,) = drafted(fenced(code)).header.symptom
    assert (symptom.signal, symptom.at) == (signal, r"in <module>: torch\.mode\(rows\)")


def test_an_internal_assert_is_told_from_another_by_its_last_words():
    message = 'false INTERNAL ASSERT FAILED at "/a/b.cpp":7, please report a bug to PyTorch. '
    pattern = message_pattern(f"{message}no such layout", Redactor())
    assert pattern == "false INTERNAL ASSERT FAILED.*no such layout"
    assert message_pattern(message, Redactor()) == "false INTERNAL ASSERT FAILED"


def test_a_print_is_no_concern_if_torch_raises_the_error(drafted):
    repro = drafted(fenced("import torch\nprint(torch.cat([]))") + ERROR)
    assert not any("a print" in advice.text for advice in review(repro))


@pytest.mark.parametrize(
    "report",
    [
        "```python\nimport torch\ntorch.cat([])```\nThanks",
        "```python\nimport torch\ntorch.cat([]) ``` Thanks",
        "Run this: ```python\nimport torch\ntorch.cat([])\n```",
        "```import torch\ntorch.cat([])```",
        "```python import torch\ntorch.cat([])\n```",
        "~~~py\nimport torch\ntorch.cat([])~~~",
        "> ```\n> import torch\n> torch.cat([])```",
        "`import torch\ntorch.cat([])`\nThanks",
        "<pre><code>import torch\ntorch.cat([])</code></pre>",
        "```\n>>> import torch\n>>> torch.cat([])\nsome output\n```",
        "In [1]: import torch\n\nIn [2]: torch.cat([])\nsome output",
        "```python\nimport torch\n```\nand then\n```python\ntorch.cat([])\n```",
        "Just this:\n\n    torch.cat([])\n\nThanks",
        "```python\nimport torch, seaborn\nfrom mine import a, b\ntorch.cat([])\n```",
    ],
)
def test_the_code_is_found_however_it_is_marked(drafted, report):
    repro = drafted(f"{report}\n\n{ERROR}")
    assert (code_of(repro), repro.header.needs.modules) == ("import torch\ntorch.cat([])", ())


@pytest.mark.parametrize(
    "fragment",
    ["loss = model(batch)", "self.a = torch.cat(\n    ...and so on", "x = dist.f()\nreturn x"],
)
def test_a_fragment_that_cannot_run_is_kept_as_comments(drafted, fragment):
    repro = drafted(fenced(fragment) + ERROR)
    assert all(f"#   {line}\n" in repro.source for line in fragment.split("\n"))
    assert any("cannot run as it is" in advice.text for advice in review(repro))


def test_an_import_that_is_used_stays_and_is_needed(drafted):
    repro = drafted(fenced("import torch, mine\nif 1:\n    import idle\ntorch.cat(mine.rows)"))
    assert code_of(repro) == "import torch, mine\nif 1:\n    pass\ntorch.cat(mine.rows)"
    assert repro.header.needs.modules == ("mine",)


@pytest.mark.parametrize("package", ["torch.distributed", "dist"])
def test_a_submodule_that_it_names_is_imported(drafted, package):
    repro = drafted(fenced(f"import torch\n{package}.tensor.ones(1)"))
    assert code_of(repro).count("import torch.distributed.tensor\n") == 1


def test_check_points_out_a_needed_module_that_is_not_used(tmp_path):
    (tmp_path / "a.py").write_text(source("needs.modules = ['a', 'b']", "import a, b\nb.run()"))
    (advice,) = review(ReproFile(tmp_path / "a.py", tmp_path).read())
    assert advice.text == "it needs a, and uses nothing of it"


@pytest.mark.parametrize(
    ("words", "code", "ranks"),
    [
        ("", SCRIPT, 1),
        ("My machine has 4 GPUs.", SCRIPT, 1),
        ("", "import torch\ntorch.distributed.barrier()", 2),
        ("On 3 ranks.", "from torch import distributed as d\nd.barrier()", 3),
        ("", "import os, torch\ntorch.ones(int(os.environ['RANK']))", 2),
        ("", "import torch.distributed.checkpoint as dcp\ndcp.save({})", 1),
        ("", "import torch\ninit_device_mesh('cuda', (2, 2))", 4),
        ("", "import torch\ninit_device_mesh('cpu', mesh_shape=[3])", 3),
        ("", "import accelerate, torch\naccelerate.Accelerator()", 2),
        ("", "import torch\ntorch.distributed.init_process_group(rank=0, world_size=1)", 1),
    ],
)
def test_only_a_script_that_has_peers_gets_several_ranks(drafted, words, code, ranks):
    assert drafted(words + fenced(code)).header.ranks == ranks


@pytest.mark.parametrize(
    ("words", "attempts"),
    [
        ("One run in four fails.", 17),
        ("It is flaky, and fails 1 out of 10 times.", 44),
        ("It happens in 3/10 runs.", 13),
        ("About 50% of the time it breaks.", 7),
        ("Every other launch dies.", 7),
        ("Once in 5000 runs.", 200),
        ("It occasionally dies.", 29),
        ("This doesn't happen every time.", 29),
        ("It crashes randomly.", 29),
        ("It is not flaky: 10 out of 10 runs fail.", 1),
        ("The weights are randomly initialised, and 1 of 2 ranks fails every time.", 1),
        ("RuntimeError: sizes sometimes differ", 1),
    ],
)
def test_a_failure_that_comes_and_goes_gets_attempts(drafted, words, attempts):
    assert drafted(f"{words}\n{fenced(SCRIPT)}").header.attempts == attempts


@pytest.mark.parametrize(
    ("on_gpu", "on_cpu"),
    [
        ("init_process_group('nccl', device_id=d)", 'init_process_group("gloo", device_id=None)'),
        ("torch.cuda.set_device(rank)\nrun()  # é", "run()  # é"),
        ("if a:\n    torch.cuda.synchronize()\nb", "if a:\n    pass\nb"),
        ("('é', a + b)[1].cuda(rank).cuda()", "('é', a + b)[1].cpu().cpu()"),
        ("f(f'cuda:{r}', 'cuda:%d' % r, 'cuda:{}'.format(r))", 'f("cpu", "cpu", "cpu")'),
        ("DDP(m.to(local_rank), device_ids=[r])", 'DDP(m.to("cpu"), device_ids=None)'),
        ("device = rank % torch.cuda.device_count()", 'device = "cpu"'),
        ("torch.device('cuda', r)", 'torch.device("cpu")'),
        ("torch.cuda.FloatTensor(torch.cuda.device_count())", "torch.FloatTensor(2)"),
        ("x.to(torch.half, device=device)", "x.to(torch.half, device=device)"),
    ],
)
def test_the_move_to_the_cpu(on_gpu, on_cpu):
    assert script_on_cpu(f"{on_gpu}\n", 2) == f"{on_cpu}\n"


def test_a_script_stays_on_the_gpu_if_its_error_is_about_it(drafted):
    script = fenced("import torch\ntorch.ones(1).cuda()")
    assert ".cuda()" in code_of(drafted(f"{script}RuntimeError: CUDA error: invalid argument"))
    moved = drafted(f"{script}RuntimeError: this [torch.cuda.FloatTensor] is stale")
    assert ".cpu()" in code_of(moved)
    assert re.search(moved.header.symptom[0].match, "this [torch.FloatTensor] is stale")


@pytest.mark.parametrize(
    ("code", "trace", "uses"),
    [
        ("torch.ones(2).view(3)\ntorch.cat([])", "", ["torch.Tensor.view()", "torch.cat()"]),
        (
            "torch.ones(2).view(3)\ntorch.cat([])",
            'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\n'
            "    torch.cat([])\n",
            ["torch.cat()"],
        ),
        ("torch.cat(torch.autograd.Variable(torch.from_numpy(a)))", "", ["torch.cat()"]),
        ("torch.nn.Linear(1, 1).load_state_dict({})", "", ["torch.nn.Module.load_state_dict()"]),
    ],
)
def test_drafted_triggers_fire_on_the_script_and_never_say_yes(drafted, code, trace, uses):
    repro = drafted(f"{fenced(f'import torch{chr(10)}{code}')}{trace}{ERROR}")
    assert [use for trigger in repro.header.trigger for use in trigger.uses] == uses
    assert fires_on_its_own_script(repro) and all(each.when for each in repro.header.trigger)


def test_no_trigger_is_drafted_if_too_many_calls_may_be_at_fault(drafted):
    calls = "\n".join(f"torch.{name}(x)" for name in ("sin", "cos", "tan", "exp", "log", "erf"))
    assert drafted(fenced(f"import torch\nx = 1\n{calls}")).header.trigger == ()


@pytest.mark.parametrize("colour", ["\x1b[1m", "\x1b[38;5;196m", "\x1b[m"])
def test_a_pattern_has_no_remains_of_a_colour_code(colour):
    pattern = message_pattern(f"cannot load {colour}this file\x1b[0m safely", Redactor())
    assert pattern == "cannot load.*this file.*safely"


@given(st.lists(st.text(), min_size=1))
def test_arguments_are_written_into_a_script_as_they_were_given(arguments):
    tree = ast.parse(with_arguments('"""A script."""\nimport torch\nrun()\n', arguments))
    assert ast.literal_eval(tree.body[-2].body[0].value) == arguments


PIECES = [
    *("```", "```python", "`", "\n", "\n", "\n    ", "<pre>", ">>> ", "import torch", "import a"),
    *("x.cuda()", "  # ", "KeyError: 'é'", "; ", "torch.cuda.set_device(0)", "if a:", "\x0c", '"'),
    *("dist.barrier()", "os.environ['MASTER_PORT'] = '1'", "\\", "1 in 0 runs", "hangs", "(", ")"),
]


@given(pieces=st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_report_gives_a_repro_that_can_be_read(drafted, pieces):
    assert len(drafted("".join(pieces)).header.symptom) == 1


@pytest.mark.parametrize(
    ("handler", "is_kept"),
    [
        ("except Exception as error:\n    print(error)", False),
        ("except:\n    logging.exception('failed')", False),
        ("except ValueError as error:\n    print(error)", True),
        ("except Exception:\n    torch.ones(1)", True),
    ],
)
def test_a_try_that_only_prints_the_failure_is_left_out(drafted, handler, is_kept):
    script = f"import logging\nimport torch\n\ntry:\n    torch.cat([])\n{handler}"
    code = code_of(drafted(fenced(script) + ERROR))
    assert ("try:" in code, "torch.cat([])" in code) == (is_kept, True)


def test_an_error_above_code_that_is_commented_out_is_not_the_symptom(drafted):
    script = f"import torch\n\n# TypeError: no such argument here\n# torch.cat(1)\n\n# {ERROR}\n"
    repro = drafted(fenced(f"{script}torch.cat([])"))
    assert [each.raises for each in repro.header.symptom] == ["ValueError"]
