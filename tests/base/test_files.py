import resource
import subprocess
import sys

from harness._base.files import write_output


def test_a_write_that_fails_half_way_leaves_the_old_report(tmp_path):
    (tmp_path / "report.md").write_text("old")
    code = "from harness._base.files import *; write_output(Path('report.md'), 'new' * 1000)"
    done = subprocess.run(
        [sys.executable, "-B", "-c", code],
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert b"File too large" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.md": "old"}


def test_a_link_and_a_files_rights_survive(tmp_path):
    real, link = tmp_path / "real.md", tmp_path / "link.md"
    real.touch(0o600)
    link.symlink_to(real)
    write_output(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )
