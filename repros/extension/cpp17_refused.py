# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch's headers refuse an extension that is compiled with -std=c++17"
# source = "https://github.com/Dao-AILab/flash-attention/pull/2879"
# reach = "many"
# kind = "change"
# fidelity = "analogue"
# ranks = 1
# needs = {programs = ["g++"]}
# tags = ["extension"]
#
# [[tool.repro.symptom]]
# exits = 1
# match = 'C\+\+20 or later compatible compiler is required'
#
# [[tool.repro.remedy]]
# summary = "Compile with -std=c++20, or leave the standard to cpp_extension"
# args = ["--c++20"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.cpp_extension.{CppExtension,CUDAExtension,load,load_inline}"
# text = 'std[=:](?:c|gnu)\+\+17'
# when = "that flag is passed on every torch"
#
# [[tool.repro.trigger]]
# text = 'std=(?:c|gnu)\+\+17|CXX_STANDARD\s+17'
# when = "the flag is used for sources that include torch's headers"
# ///
"""An extension whose build pins C++17 fails with "C++20 or later compatible compiler is required".

cpp_extension adds its own -std flag only as a default, so one in extra_compile_args or in a CMake
file wins. The release notes date the check to 2.13, but the headers have it from 2.14.

Compiling ATen.h takes many seconds, so this analogue runs only the preprocessor, which is where the
check is made.
"""

import subprocess
import sys
from pathlib import Path

import torch

Path("extension.cpp").write_text("#include <ATen/ATen.h>\n")
include = Path(torch.__file__).parent / "include"
standard = "-std=c++20" if "--c++20" in sys.argv else "-std=c++17"
flags = [standard, "-M", "-MF", "extension.d", "-Wfatal-errors", f"-I{include}"]
sys.exit(subprocess.run(["g++", *flags, "extension.cpp"]).returncode)
