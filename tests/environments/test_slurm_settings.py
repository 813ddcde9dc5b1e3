"""The `slurm` key of matrix.yaml."""

import pytest

from harness._base.errors import UsageError
from harness._pipeline.matrix import load_matrix


def slurm_settings(tmp_path, text):
    (tmp_path / "matrix.yaml").write_text(f"environments: [{{torch: 2.6}}]\nslurm: {text}")
    return load_matrix(tmp_path / "matrix.yaml").slurm


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 5400), ("1:30", 90), ("1:30:00", 5400), ("1-2", 93600), ("0-1:02:03", 3723)],
)
def test_times_are_read_as_sbatch_reads_them(tmp_path, text, seconds):
    assert slurm_settings(tmp_path, f"\n  time: {text}").time == seconds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{time: 2h}", "not a time"),
        ("{time: 0}", "greater than 0"),
        ("{gpu: 1}", "did you mean 'gpus'"),
        ("{options: {--job_name: x}}", "set by the harness"),
        ('{partition: "a\\nb"}', "one line"),
    ],
)
def test_a_mistake_in_the_slurm_settings(tmp_path, text, message):
    with pytest.raises(UsageError, match=f"matrix.yaml:2: slurm.*{message}"):
        slurm_settings(tmp_path, text)
