"""`nox -s bench -- NAME`."""

import subprocess
import sys

from devtools.bench import DEFAULTS, MEASUREMENTS, command_for
from devtools.environments import PROJECT


def bench(*arguments):
    command = [sys.executable, "-m", "devtools.bench", *arguments]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)


def test_every_name_starts_a_module_that_exists():
    assert set(DEFAULTS) <= set(MEASUREMENTS)
    for name in MEASUREMENTS:
        assert (PROJECT / f"{command_for(name)[2].replace('.', '/')}.py").is_file()


def test_an_unknown_name_is_refused_with_the_list_of_names():
    ran = bench("sock")
    assert ran.returncode == 2
    assert "no measurement is named 'sock'" in ran.stderr
    assert set(MEASUREMENTS) <= {line.split()[0] for line in ran.stderr.splitlines()}


def test_options_and_the_exit_status_belong_to_the_measurement():
    ran = bench("soak", "--attempts=many")
    assert ran.returncode == 2
    assert "--attempts: invalid int value: 'many'" in ran.stderr
