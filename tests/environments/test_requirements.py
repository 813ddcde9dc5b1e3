import pytest

from harness._base.errors import UsageError
from harness._environments.requirements import extra_packages

FILE = """\
# the stack
Torch[opt]==2.6.0+cu124
torchvision==0.21.0 \\
    --hash=sha256:00 \\
    --hash=sha256:11
    # via us

numpy<2; python_version < "3.13"  # why
--extra-index-url https://index.invalid/simple
-e ./lib
-r more.txt
"""


@pytest.mark.parametrize("saved", [FILE, "\ufeff" + FILE, FILE.replace("\n", "\r\n")])
def test_a_requirements_file_gives_every_package_except_torch(tmp_path, monkeypatch, saved):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/main.txt").write_bytes(saved.encode())
    (tmp_path / "sub/more.txt").write_text("-rmain.txt\ntorch-geometric\nlast \\")
    assert extra_packages(["peft"], [tmp_path / "sub/main.txt"]) == [
        "peft",
        "torchvision==0.21.0",
        'numpy<2; python_version < "3.13"',
        "--extra-index-url=https://index.invalid/simple",
        f"--editable={tmp_path}/lib",
        "torch-geometric",
        "last",
    ]


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        (b"a\n--target /x", "main.txt:2: the option --target is not supported"),
        (b"a=1", "main.txt:1: 'a=1' is not a requirement"),
        ("a".encode("utf-16"), "save the file as UTF-8"),
        (b"-r absent.txt", "absent.txt: No such file"),
        (b"a\n" * (3 << 20), "at most 4 MiB"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_named(tmp_path, saved, expected):
    (tmp_path / "main.txt").write_bytes(saved)
    with pytest.raises(UsageError, match=expected):
        extra_packages([], [tmp_path / "main.txt"])


def test_a_package_cannot_be_an_option():
    with pytest.raises(UsageError, match="not a requirement"):
        extra_packages(["--target=/x"], [])
