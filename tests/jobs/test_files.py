"""Reading, without torch, what real torch and numpy have written."""

import pickle
import subprocess

import pytest

from harness._jobs.files.written import read_written

WRITES = """\
import json, numpy, torch, torch.distributed.checkpoint as dcp
weight = torch.arange(6.0).reshape(2, 3)
odd = torch.ones(100_000, dtype=torch.bfloat16)
odd[77_777] = float("nan")
state = {"weight": weight, "turned": weight.t(), "half": weight.half(), "odd": odd, "epoch": 3}
torch.save(state, "model.pt")
dcp.save({"weight": weight}, checkpoint_id="sharded", no_dist=True)
numpy.save("plain.npy", numpy.asfortranarray(weight.numpy()))
numpy.savez_compressed("packed.npz", weight=weight.numpy())
header = json.dumps({"weight": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}).encode()
with open("model.safetensors", "wb") as file:
    file.write(len(header).to_bytes(8, "little") + header + weight.numpy().tobytes())
"""


def read(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    files = read_written({str(path.relative_to(folder)): path for path in paths})
    return {file.name: file for file in files.values()}


def test_each_format_gives_its_numbers_and_a_cut_file_an_error(tmp_path, torch_python):
    subprocess.run([torch_python, "-c", WRITES], cwd=tmp_path, check=True)
    (tmp_path / "cut.pt").write_bytes((tmp_path / "model.pt").read_bytes()[:900])
    files = read(tmp_path)
    places = [("model.pt", "weight"), ("model.pt", "half"), ("sharded", "weight")]
    places += [("plain.npy", ""), ("packed.npz", "weight"), ("model.safetensors", "weight")]
    for file, entry in places:
        assert files[file].entries[entry].sketch[1:] == (0, 1, 2, 3, 4, 5), file
    saved = files["model.pt"].entries
    assert saved["turned"].sketch[1:] == (0, 3, 1, 4, 2, 5)
    assert (saved["odd"].not_finite, saved["epoch"].sketch[1]) == ({"NaN"}, 3)
    assert files["cut.pt"].entries is None and files["cut.pt"].error


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"loss": [1, 2.5], "name": "x"}'),
        ("a.jsonl", '{"loss": 1}\n\n{"loss": 2.5}\n'),
        ("a.csv", "\ufeffname,loss\r\nx,1\r\ny,2.5\r\n"),
    ],
)
def test_a_table_gives_its_columns_of_numbers(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    entries = read(tmp_path)[name].entries
    assert {key: each.sketch[1:] for key, each in entries.items()} == {"loss": (1, 2.5)}


def test_nothing_in_a_pickle_is_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    (tmp_path / ".metadata").write_bytes(pickle.dumps(Touch()))
    assert read(tmp_path) and not (tmp_path / "touched").exists()
