# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "The C++ namespace torch::linalg is gone, with its header"
# source = "https://github.com/deepmodeling/abacus-develop/issues/5921"
# reach = "some"
# kind = "change"
# ranks = 1
# needs = {programs = ["g++"]}
# tags = ["extension"]
# reported_as = ["'torch::linalg' has not been declared"]
#
# [[tool.repro.symptom]]
# exits = 1
# match = 'torch/linalg\.h: No such file'
#
# [[tool.repro.remedy]]
# summary = "Call at::linalg_solve and its like, for torch::linalg::solve"
# args = ["--aten"]
#
# [[tool.repro.trigger]]
# text = 'torch::linalg::|torch/linalg\.h'
# ///
"""An extension that calls torch::linalg::solve no longer compiles.

The namespace only forwarded to ATen's linalg_ functions. The source is only preprocessed.
"""

import subprocess
import sys
from pathlib import Path

import torch

header = "ATen/ops/linalg_solve.h" if "--aten" in sys.argv else "torch/linalg.h"
Path("extension.cpp").write_text(f"#include <{header}>\n")
include = Path(torch.__file__).parent / "include"
flags = ["-std=c++20", "-E", f"-I{include}", f"-I{include}/torch/csrc/api/include"]
status = subprocess.run(["g++", *flags, "extension.cpp", "-o", "extension.ii"]).returncode
if status:
    sys.exit(status)
assert "linalg_solve(" in Path("extension.ii").read_text(), "the header declares no solver"
