"""Fork ranks from a warm parent and watch nothing, to print the least time that a run takes."""

import gc
import os
import socket
import statistics
import sys
import time

import torch._dynamo  # noqa: F401

script, ranks, repeats = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
with open(script) as source:
    code = compile(source.read(), script, "exec")
gc.freeze()

seconds = []
for _ in range(repeats):
    began = time.perf_counter()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port), WORLD_SIZE=str(ranks))
    children = []
    for rank in range(ranks):
        if (child := os.fork()) == 0:
            os.environ["RANK"] = str(rank)
            try:
                exec(code, {"__name__": "__main__"})
            finally:
                os._exit(0)
        children.append(child)
    for child in children:
        os.waitpid(child, 0)
    seconds.append(time.perf_counter() - began)
# The lower quartile: a rank that comes before rank 0 loses up to a second in torch's back-off.
print(statistics.quantiles(seconds, n=4, method="inclusive")[0])
