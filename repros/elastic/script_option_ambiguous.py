# /// script
# requires-python = "<3.12"
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torchrun rejects a script's own --num as an ambiguous option"
# source = "https://github.com/pytorch/pytorch/issues/120601"
# reach = "some"
# ranks = 1
# needs = {programs = ["sh"]}
# tags = ["torchrun"]
#
# [[tool.repro.symptom]]
# exits = 2
# match = "ambiguous option: --num"
#
# [[tool.repro.remedy]]
# summary = "Put -- before the script"
# args = ["--separator"]
#
# [[tool.repro.trigger]]
# text = '(torchrun|torch\.distributed\.(run|launch))\b.*\s--numa?[ =]|^--num$'
# when = "the option is passed through torchrun, on a Python whose argparse checks arguments after the script"
# ///
"""torchrun exits with a usage error over an option that is meant for the training script.

argparse looks for abbreviations of torchrun's options in the whole command line. Each new option
has two spellings, so any prefix of it is ambiguous. --numa-binding claimed --num in this way.
Other new options claim --d, --e, --logs and --v.
"""

import os
import sys
from pathlib import Path

from torch.distributed import run

options = [f"--master_port={os.environ['MASTER_PORT']}", "--monitor_interval=0.1", "--no_python"]
if "--separator" in sys.argv:
    options.append("--")

run.main([*options, "sh", "-c", 'echo "$@" > arguments', "train", "--num", "5"])
assert Path("arguments").read_text() == "--num 5\n"
