# /// script
# dependencies = ["torch>=2.2", "setuptools>=77"]
#
# [tool.repro]
# title = "include_paths and library_paths no longer take cuda="
# source = "https://github.com/NetEase-FuXi/EETQ/pull/36"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["extension"]
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "unexpected keyword argument 'cuda'"
#
# [[tool.repro.remedy]]
# summary = "Pass device_type=\"cuda\" or \"cpu\""
# args = ["--device-type"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.cpp_extension.{include_paths,library_paths}(cuda=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.utils.cpp_extension.{include_paths,library_paths}(@0=True)"
# when = "the build gets CUDA's folders only from this call"
# ///
"""A build script that calls include_paths(cuda=...) raises TypeError.

The flag became a device_type string. A True passed by position raises nothing, but is not "cuda",
so CUDA's folders are left out. The lower bound on torch is where cpp_extension can be imported with
a current setuptools.
"""

import sys
from pathlib import Path

from torch.utils.cpp_extension import include_paths

if "--device-type" in sys.argv:
    folders = include_paths(device_type="cpu")
else:
    folders = include_paths(cuda=False)
assert any(Path(folder, "ATen").is_dir() for folder in folders), "torch's headers are missing"
