"""Copied beside the agent as `sitecustomize.py`, which every Python of the job then imports."""

import importlib.machinery
import importlib.util
import os
import sys


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    importlib.import_module("_repro_agent.job.process").start(os.path.dirname(here))
    sys.path[:] = [entry for entry in sys.path if entry != here]
    # This file hides the environment's own, if it has one.
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


_start()
