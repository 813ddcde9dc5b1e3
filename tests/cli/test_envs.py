"""`repro envs`."""

from harness._environments.builder import Builder, built_environments
from harness._environments.matrix import Environment


def test_envs_lists_and_removes(local_index, project):
    environment = Environment(torch=local_index.release, python=local_index.python)
    Builder(environment).provide([])
    assert project.call("envs").output.startswith(local_index.release)
    assert project.call("envs", "--remove", local_index.release).status == 0
    assert not built_environments()
