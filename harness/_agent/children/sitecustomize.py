"""Imported by each Python that a rank starts, such as torchrun, to keep its stores on loopback."""

import importlib.machinery
import importlib.util
import os
import sys


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != here]
    agent = importlib.machinery.ModuleSpec("_repro_agent", None)
    agent.submodule_search_locations = [os.path.dirname(here)]
    sys.modules[agent.name] = importlib.util.module_from_spec(agent)
    importlib.import_module("_repro_agent.imports").when_imported(
        "torch.distributed",
        lambda module: importlib.import_module("_repro_agent.store").keep_on_loopback(module),
    )
    # This file hides the environment's own, if it has one.
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


_start()
