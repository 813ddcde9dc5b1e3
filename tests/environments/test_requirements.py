"""`-r` with real uv and local indexes. These wheels of torch are empty, and never imported."""

import base64
import contextlib
import functools
import http.server
import os
import threading
from pathlib import Path

import pytest

from devtools.local_index import add_wheel
from harness._base.errors import Conflict, UsageError, UvFailed
from harness._environments.builder import Builder
from harness._environments.matrix import Environment
from harness._environments.requirements import extra_packages
from harness._environments.torch_pins import for_any_torch, is_pytorch_index

TOKEN = "s3cr3tT0ken"
OWN_WHEEL = "private/own/own-1.0-py3-none-any.whl"


@pytest.fixture(autouse=True)
def team(tmp_path, monkeypatch):
    """Be in a team's folder, which has an old index of PyTorch's and a private one."""
    public, folder = tmp_path / "public", tmp_path / "the team"
    for index in (public, folder / "download.pytorch.org/whl/cu124", folder / "whl/cu124"):
        add_wheel(index, "torch", "2.6.0", {})
        add_wheel(index, "torchvision", "0.21", {}, ["torch==2.6.0"])
    add_wheel(public, "torch", "2.16.0", {})
    add_wheel(public, "torchvision", "0.31", {}, ["torch==2.16.0"])
    add_wheel(public, "torchvision", "0.32", {}, ["torch==2.17.0"])
    add_wheel(public, "stuck", "1.0", {}, ["torch<2.10"])
    add_wheel(public, "own", "666", {})  # A stranger's.
    for version in ("1.0", "2.0"):
        add_wheel(public, "extra", version, {})
    add_wheel(folder / "private", "own", "1.0", {})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", public.as_uri())
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setattr(Builder, "_complete", lambda self, wanted: None)
    monkeypatch.chdir(folder)
    return folder


def builder_of(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    extra = extra_packages([], [Path(next(iter(files)))])
    return Builder(Environment(torch="2.16.0"), extra=extra, announce=lambda line: None)


def installed(builder):
    builder.provide([])
    found = {each.stem for each in builder.folder.glob("lib/*/site-packages/*.dist-info")}
    found.remove("torch-2.16.0")
    return found


FROZEN = f"""\
# the stack
--require-hashes
--extra-index-url download.pytorch.org/whl/cu124 # for CUDA
--trusted-host localhost
--only-binary :all:
Torch[opt]==2.6.0+cu124
torchvision~=0.21.0 \\
    --hash=sha256:{"0" * 64}
    # via us

absent; python_version < "3"  # why
-c ../constraints.txt
-rmore.txt
"""


@pytest.mark.parametrize(
    "saved",
    [FROZEN, "\ufeff" + FROZEN.replace("\n", "\r\n"), FROZEN.encode("utf-16")],
    ids=["plain", "notepad", "powershell"],
)
def test_the_pins_of_one_torch_go_from_every_file_and_the_rest_holds(saved):
    files = {
        "sub/main.txt": saved,
        "sub/more.txt": f"-r main.txt\n{OWN_WHEEL}\nextra \\",
        "constraints.txt": "torch==2.6.0\ntorchvision<0.22\nextra<2\n",
    }
    assert installed(builder_of(files)) == {"torchvision-0.31", "extra-1.0", "own-1.0"}


@pytest.mark.parametrize(
    "line", ["-f ../private/own", "-f private/own", "--extra-index-url ${PRIVATE}", "-i private"]
)
def test_a_private_package_comes_from_where_the_file_says(team, monkeypatch, line):
    monkeypatch.setenv("PRIVATE", (team / "private").as_uri())
    assert installed(builder_of({"sub/main.txt": f"{line}\nown<2"})) == {"own-1.0"}


PYPROJECT = """
[project]
name = "mine"
dynamic = ["version"]
readme = "README.md"
dependencies = ["torch==2.6.0", "torchvision>=0.21,<0.22", "extra", "own"]
[tool.uv]
constraint-dependencies = ["torch<2.7", "extra<2"]
[tool.uv.sources]
torch = {index = "pytorch"}
torchvision = [{index = "pytorch", marker = "sys_platform == 'linux'"}]
own = SOURCE
[[tool.uv.index]]
name = "pytorch"
url = "download.pytorch.org/whl/cu124"
[[tool.uv.index]]
name = "ours"
url = "./private"
explicit = true
"""


@pytest.mark.parametrize("source", ['{index = "ours"}', f'{{path = "{OWN_WHEEL}"}}'])
def test_a_pyproject_keeps_its_sources_except_those_of_torch(source):
    builder = builder_of({"pyproject.toml": PYPROJECT.replace("SOURCE", source)})
    assert installed(builder) == {"torchvision-0.31", "extra-1.0", "own-1.0"}


@pytest.mark.parametrize("settings", ["pyproject.toml", "uv.toml"])
def test_a_pyproject_in_another_folder_keeps_its_private_index(settings):
    files = {"sub/pyproject.toml": "[project]\nname = 'a'\nversion = '1'\ndependencies = ['own']\n"}
    table = "index" if settings == "uv.toml" else "tool.uv.index"
    name = f"sub/{settings}"
    files[name] = files.get(name, "") + f"[[{table}]]\nurl = '../private'"
    assert installed(builder_of(files)) == {"own-1.0"}


def test_a_package_that_needs_an_older_torch_is_still_a_conflict():
    with pytest.raises(Conflict, match=r"torch<2\.10"):
        installed(builder_of({"main.txt": "torch==2.6.0\nstuck"}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("own @ file:///opt/pytorch/own", "file:///opt/pytorch/own. A package of that name"),
        ("own @ file:///home/conda/feedstock_root/build_artifacts/own_16/work", "may be a strang"),
        ("--extra-index-url whl/cu124", "remove it from your requirements"),
        ("extra \\\n <2\n--target /x", "{team}/main.txt:3:1"),
        ("extra --config-settings a=b", "config-settings-package"),
        ("extra=1", "`{team}/main.txt`"),
    ],
)
def test_a_mistake_in_a_file_is_named_and_is_no_conflict(team, text, expected):
    with pytest.raises(UvFailed) as raised:
        installed(builder_of({"main.txt": text}))
    assert not isinstance(raised.value, Conflict)
    assert expected.format(team=team) in str(raised.value)
    assert "/repro-" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "saved", "expected"),
    [
        ("main.txt", b"caf\xe9", "save the file as UTF-8"),
        ("main.txt", "-r absent.txt", "absent.txt: No such file"),
        ("main.txt", b"a\n" * (3 << 20), "at most 4 MiB"),
        ("uv.lock", "version = 1", "uv export"),
        ("poetry.lock", "", "poetry export"),
        ("environment.yml", "dependencies: []", "pip list --format=freeze"),
        ("pyproject.toml", "[tool.poetry.dependencies]", "poetry export"),
        ("pyproject.toml", "[project]\ndependencies = []\n[tool.uv.workspace]", "uv export"),
        ("pyproject.toml", "[project]\ndependencies = 'a'", "wrong type"),
        ("pyproject.toml", "[project]\ndependencies = []\n[[tool.pdm.source]]", "pdm export"),
        ("pyproject.toml", "[project", "pyproject.toml: Expected"),
    ],
    ids=range(11),
)
def test_a_file_that_cannot_be_used_is_refused_at_once(name, saved, expected):
    with pytest.raises(UsageError, match=expected):
        builder_of({name: saved})


def test_a_package_cannot_be_an_option():
    with pytest.raises(UsageError, match="not a requirement"):
        extra_packages(["--target=/x"], [])


def test_a_pipe_serves_every_build():
    reader, writer = os.pipe()
    os.write(writer, b"extra<2\n")
    os.close(writer)
    extra = extra_packages([], [Path(f"/dev/fd/{reader}")])
    os.close(reader)
    assert installed(Builder(Environment(torch="2.16.0"), extra=extra)) == {"extra-1.0"}


def test_an_environment_follows_its_files_and_wheels(team):
    first = builder_of({"main.txt": "-r more.txt", "more.txt": "extra"})
    second = builder_of({"main.txt": "-r more.txt", "more.txt": OWN_WHEEL})
    assert first.folder != second.folder
    installed(second)
    add_wheel(team / "private", "own", "1.0", {"added.py": ""})
    installed(second)
    assert list(second.folder.glob("lib/*/site-packages/added.py"))


class PrivateIndex(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        login = base64.b64encode(f"user:{TOKEN}".encode()).decode()
        if self.headers["Authorization"] == f"Basic {login}":
            return super().send_head()
        return self.send_error(401)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def host(team, monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    handler = functools.partial(PrivateIndex, directory=team)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("token", [TOKEN, "${TOKEN}"])
@pytest.mark.parametrize("line", ["--extra-index-url {}/private\nown", f"own @ {{}}/{OWN_WHEEL}"])
def test_a_token_opens_the_index_and_is_not_stored(host, tmp_path, line, token):
    builder = builder_of({"main.txt": line.format(f"http://user:{token}@{host}")})
    assert installed(builder) == {"own-1.0"}
    for path in (tmp_path / "cache").rglob("*"):
        assert TOKEN not in str(path)
        with contextlib.suppress(IsADirectoryError):
            assert path.is_symlink() or TOKEN.encode() not in path.read_bytes(), path
    renewed = builder_of({"main.txt": line.format(f"http://user:another@{host}")})
    assert renewed.folder == builder.folder


@pytest.mark.parametrize("token", [TOKEN, "${TOKEN}"])
@pytest.mark.parametrize(
    "line",
    [
        "--extra-index-url http://user:{token}@{host}x/private",
        "--extra-index-url http://user:a/{token}@{host}/private",
        "--extra-index-url http://{token}@{host}/private\nabsent",
        "--extra-index-url http://{host}/{token}/private\nabsent",
        "own @ http://{host}/own-1.0-py3-none-any.whl?key={token}",
        "own @ http://user:{token}@{host}/own-1.0-py3-none-any.whl oops",
    ],
)
def test_a_token_is_in_no_message(host, line, token):
    with pytest.raises(UvFailed) as raised:
        installed(builder_of({"main.txt": line.format(token=token, host=host)}))
    assert TOKEN not in str(raised.value)


WHEEL = "https://wheels.invalid/{}-1.0%2Bcu124-cp311-cp311-linux_x86_64.whl"
LOOSENED = {
    "nvidia-cudnn-cu12==9.1.0.70": "",
    "nvidia-cuda-cccl==13.3.5": "",
    "cuda-bindings==13.0.3": "",
    "Triton==3.2.0": "",
    "torch>=2.4,<2.7": "",
    "torch @ file:///wheels/torch-2.6.0.whl": "",
    WHEEL.format("torch") + "#sha256=00": "",
    WHEEL.format("torch") + " ; os_name == 'posix'": "",
    "wheels/torch-2.6.0-py3-none-any.whl": "",
    WHEEL.format("torchvision"): "torchvision",
    WHEEL.format("torchvision").replace("//", "//user:token@"): "torchvision",
    "xformers @ " + WHEEL.format("xformers"): "xformers",
    "torchaudio[a]==2.6.0+cu124 ; os_name == 'posix'": 'torchaudio[a]; os_name == "posix"',
    "typing_extensions==4.9.0": "typing_extensions",
    "Jinja2 @ file:///croot/jinja2_1716993405101/work": "Jinja2",
}
KEPT = [
    "six @ file:///croot/six_1644875935023/work",
    "flash_attn @ " + WHEEL.format("flash_attn"),
    "xformers @ git+https://git.invalid/xformers@v1",
    "fsspec<2026",
    "nvidia-ml-py==12.570.86",
    "torchmetrics==1.6.1",
    "third_party/apex",
]


def test_which_requirements_belong_to_one_torch():
    assert {text: for_any_torch(text) for text in LOOSENED} == LOOSENED
    assert [for_any_torch(text) for text in KEPT] == KEPT


def test_which_indexes_belong_to_one_torch():
    assert is_pytorch_index("https://download.pytorch.org/whl/torch_stable.html")
    assert is_pytorch_index("https://mirror.invalid/pytorch-wheels/cu124/")
    assert not is_pytorch_index("https://kernels.invalid/whl/cu124")
    assert not is_pytorch_index("https://team.invalid/pytorch/simple")
