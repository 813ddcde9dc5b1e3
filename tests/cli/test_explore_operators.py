"""The family `operators`, between a real torch and one in which a few operators are changed."""

from tests.calls.support import planted
from tests.cli.support import explore
from tests.code.support import write
from tests.support import site_packages, venv_beside

# All of torch's samples would take minutes.
FEW_SAMPLES = """\
import importlib, sys
sys.modules.update(packaging=None, setuptools=None)  # Some releases require neither.
KEPT = "nn.functional.hardtanh nn.functional.softsign logsumexp trace cummax".split()
load = importlib.import_module

def with_few_samples(name, package=None):
    if name.endswith("common_methods_invocations"):
        from packaging import version  # As the samples of torch 2.5 do.
    module = load(name, package)
    if name.endswith("common_methods_invocations"):
        module.op_db = [each for each in module.op_db if each.name in KEPT]
    if name.endswith("common_modules"):
        module.module_db = []
    return module

importlib.import_module = with_few_samples
"""


def test_each_changed_operator_is_found_and_rounding_is_not(project, torch_python):
    old = venv_beside(torch_python, project.folder / "old")
    write(site_packages(old), {"few.py": FEW_SAMPLES, "start_few.pth": "import few"})
    new = planted(torch_python, project.folder / "new")
    found = explore(project, str(old), str(new), "--family=operators")

    ends = {(each["calls"][0].rpartition(".")[2], each["after"]) for each in found.findings}
    assert found.status == 1, found.output
    changed = {("hardtanh", "wrong"), ("softsign", "wrong"), ("trace", "raises")}
    assert changed <= ends, found.output
    assert not {("logsumexp", "wrong"), ("cummax", "wrong")} & ends, found.output
    draft = next(e["draft"] for e in found.findings if e["calls"][0].endswith("softsign"))
    assert "softsign(" in (project.folder / draft).read_text()
