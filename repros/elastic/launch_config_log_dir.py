# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "LaunchConfig no longer takes log_dir, redirects or tee"
# source = "https://github.com/pytorch/pytorch/pull/120691"
# reach = "few"
# kind = "change"
# ranks = 1
# needs = {programs = ["sh"]}
# tags = ["torchrun"]
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "unexpected keyword argument 'log_dir'"
#
# [[tool.repro.remedy]]
# summary = "Pass logs_specs=DefaultLogsSpecs(log_dir=...)"
# args = ["--logs-specs"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.launcher.LaunchConfig(log_dir=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.launcher.LaunchConfig(redirects=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.launcher.LaunchConfig(tee=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.elastic.multiprocessing.start_processes(log_dir=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.elastic.agent.server.local_elastic_agent.LocalElasticAgent(log_dir=...)"
# ///
"""A program that launches its workers through elastic_launch fails on its logging options.

They moved into a LogsSpecs object. start_processes and LocalElasticAgent changed in the same
way.
"""

import os
import sys
from pathlib import Path

from torch.distributed.launcher.api import LaunchConfig, elastic_launch

options = {
    "rdzv_backend": "static",
    "rdzv_endpoint": f"127.0.0.1:{os.environ['MASTER_PORT']}",
    "rdzv_configs": {"rank": 0},
    "monitor_interval": 0.1,
    "run_id": "job",
}
if "--logs-specs" in sys.argv:
    from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs

    config = LaunchConfig(1, 1, 1, logs_specs=DefaultLogsSpecs(log_dir="logs"), **options)
else:
    config = LaunchConfig(1, 1, 1, log_dir="logs", **options)

elastic_launch(config, "sh")("-c", "echo $RANK > rank")
assert Path("rank").read_text() == "0\n"
assert os.listdir("logs")
