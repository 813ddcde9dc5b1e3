"""Run a command beside a one-node Slurm on loopback: `python -m devtools.slurm_cluster CMD`."""

import contextlib
import getpass
import ipaddress
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

MARK = "REPRO_TEST_SLURM"  # The tests run only under it, so never on a cluster that people use.
_SECONDS = 60
_CONFIG = """\
ClusterName=repro
SlurmctldHost={host}({loopback})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=5
NodeName=node NodeHostname={host} NodeAddr={loopback} CPUs=8
PartitionName=main Nodes=node Default=YES MaxTime=120
PartitionName=closed Nodes=node State=DOWN
"""


@contextlib.contextmanager
def cluster() -> Iterator[dict[str, str]]:
    """Start a cluster, and yield the variables by which Slurm's commands reach it."""
    munged, slurmctld, slurmd = map(_program, ("munged", "slurmctld", "slurmd"))
    host = socket.gethostname().partition(".")[0]
    address = socket.gethostbyname(host)  # Slurm listens there, whatever NodeAddr says.
    if not ipaddress.ip_address(address).is_loopback:
        sys.exit(f"error: Slurm would listen on {address}; map {host} to 127.0.0.1 in /etc/hosts")
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        key, config = folder / "munge.key", folder / "slurm.conf"
        key.touch(0o600)
        key.write_bytes(secrets.token_bytes(128))
        fields = {"host": host, "loopback": address, "user": getpass.getuser()}
        config.write_text(_CONFIG.format(folder=folder, ports=_free_ports(address), **fields))
        env = {name: value for name, value in os.environ.items() if not name.startswith("SLURM")}
        env |= {"SLURM_CONF": str(config), MARK: "1"}

        def ask(*command: str) -> str:
            return subprocess.run(command, env=env, capture_output=True, text=True).stdout.strip()

        def wait_until(what: str, condition: Callable[[], bool]) -> None:
            deadline = time.monotonic() + _SECONDS
            while not condition():
                if time.monotonic() > deadline:
                    sys.exit(f"{(folder / 'log').read_text()}\nerror: {what}")
                time.sleep(0.2)

        def start(*command: str) -> None:
            with (folder / "log").open("a") as log:
                # In its own session, so that it survives Ctrl-C and can cancel the jobs.
                daemon = subprocess.Popen(
                    command, env=env, stdout=log, stderr=log, cwd=folder, start_new_session=True
                )
            cleanup.callback(_stop, daemon)

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        # --force, because no other user may enter the socket's folder.
        start(munged, "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_until("munged did not start", (folder / "munge.socket").exists)
        start(slurmctld, "-D")
        start(slurmd, "-D", "-N", "node")
        wait_until(
            "the node did not come up", lambda: ask("sinfo", "-hN", "-pmain", "-o%T") == "idle"
        )
        cleanup.callback(wait_until, "the jobs did not end", lambda: not ask("squeue", "-ha"))
        cleanup.callback(ask, "scancel", f"--user={fields['user']}")
        yield env


def _program(name: str) -> str:
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    return found or sys.exit(
        f"error: there is no {name}; on Debian, install slurmd, slurmctld, slurm-client and munge"
    )


def _free_ports(address: str) -> list[int]:
    with socket.create_server((address, 0)) as one, socket.create_server((address, 0)) as two:
        return [each.getsockname()[1] for each in (one, two)]


def _stop(daemon: subprocess.Popen[bytes]) -> None:
    daemon.terminate()
    try:
        daemon.wait(_SECONDS)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with cluster() as environment:
        sys.exit(subprocess.call(sys.argv[1:], env=environment))
