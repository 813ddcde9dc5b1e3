"""Two hosts in network namespaces of their own, and what ssh would do between them.

`serve SOCKET [NAME]` is a host's daemon. `run SOCKET COMMAND` has it run a command in this folder
with, as DeepSpeed's launcher does, no variables but Python's.
"""

import json
import os
import socket
import subprocess
import sys

# Host a has this machine's name and its own process ids, like a container.
SETUP = """
unshare --net --uts sh -ec '
    touch unshared
    until ip link show eth0 >/dev/null 2>&1; do sleep 0.05; done
    ip address add 192.0.2.2/24 dev eth0; ip link set eth0 up; ip link set lo up
    exec "$0" "$1" serve b.socket host-b' "$0" "$1" &
until [ -e unshared ]; do sleep 0.05; done
ip link add eth0 type veth peer name eth0 netns $!
ip address add 192.0.2.1/24 dev eth0; ip link set eth0 up; ip link set lo up
exec "$0" "$1" serve a.socket
"""
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]


def serve(path, name=None):
    if name:
        socket.sethostname(name)
    with socket.create_server(path, family=socket.AF_UNIX) as server:
        while True:
            with server.accept()[0] as client:
                request = json.loads(client.makefile().readline())
                ran = subprocess.run(**request, shell=True, stdout=client, stderr=client)
                subprocess.run(["echo", str(ran.returncode)], stdout=client)


def run(path, command):
    env = {name: value for name, value in os.environ.items() if name.startswith("PYTHON")}
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(path)
        request = {"args": command, "env": env, "cwd": os.getcwd()}
        client.sendall(f"{json.dumps(request)}\n".encode())
        for line in client.makefile():
            print(line, end="")
    sys.exit(int(line))


if __name__ == "__main__":
    {"serve": serve, "run": run}[sys.argv[1]](*sys.argv[2:])
