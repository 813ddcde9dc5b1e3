"""Two hosts in network namespaces of their own, and what ssh would do between them.

`start OUTSIDE` makes both, and leaves a daemon on each. `run SOCKET COMMAND` has a daemon run a
command in this folder with, as DeepSpeed's launcher does, no variables but Python's.
"""

import json
import os
import socket
import subprocess
import sys

LINKS = {"a": "repro-a", "b": "repro-b"}
ADDRESSES = {"a": "10.213.77.1", "b": "10.213.77.2"}
# Host a has this machine's name and its own process ids, like a container.
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]


def network():
    return os.readlink("/proc/self/ns/net")


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, stdout=subprocess.PIPE).stdout


def require_fresh_network(outside):
    """Exit unless this network namespace is another than `outside`, and has no address yet."""
    if network() == outside or ip("-oneline", "address", "show"):
        sys.exit("refusing to configure a network that the test did not make")


def start(outside):
    require_fresh_network(outside)
    second = ["unshare", "--net", "--uts", sys.executable, __file__, "join", network()]
    host_b = subprocess.Popen(second, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert host_b.stdout.readline(), "host b has no network of its own"
    ip("link", "add", LINKS["a"], "type", "veth", "peer", LINKS["b"], "netns", str(host_b.pid))
    host_b.stdin.close()
    serve("a")


def join(outside):
    require_fresh_network(outside)
    socket.sethostname("host-b")
    print("ready for its link", flush=True)
    sys.stdin.read()
    serve("b")


def serve(host):
    ip("address", "add", f"{ADDRESSES[host]}/24", "dev", LINKS[host])
    for link in (LINKS[host], "lo"):
        ip("link", "set", link, "up")
    with socket.create_server(f"{host}.socket", family=socket.AF_UNIX) as server:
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
    {"start": start, "join": join, "run": run}[sys.argv[1]](*sys.argv[2:])
