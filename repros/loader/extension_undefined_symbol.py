# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "An extension built for a newer torch needs a symbol that this libc10 does not export"
# source = "nnScaler documentation, Troubleshooting: ImportError when using flash attention"
# kind = "environment"
# ranks = 1
# needs = {programs = ["g++"]}
# tags = ["import", "extension"]
# reported_as = ['undefined symbol: _ZNK?(3c10|2at|5torch)\w+']
#
# [[tool.repro.symptom]]
# raises = "ImportError"
# match = "undefined symbol: _ZNK3c105Error4whatEv"
#
# [[tool.repro.remedy]]
# summary = "Rebuild the extension against the installed torch, or take a wheel built for it"
# args = ["--rebuild"]
# ///
"""Importing a prebuilt extension fails with "undefined symbol: _ZNK3c105Error4whatEv".

That is c10::Error::what() const. Older headers define it inline, and newer ones leave it to
libc10, so a wheel compiled against the newer ones cannot load beside an older torch. torch's C++
interface is not stable between releases, and pip does not check which one a wheel was built for.

A small extension stands in for flash-attention's. Declaring the method as the newer headers do
gives it the same undefined symbol, without a second torch to compile against.
"""

import importlib
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import torch

NEWER_HEADER = "namespace c10 { struct Error { const char *what() const noexcept; }; }"
INSTALLED_HEADER = "#include <c10/util/Exception.h>"
SOURCE = """
#include <Python.h>
const char *describe(const c10::Error &error) { return error.c10::Error::what(); }
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "attention", "attends"};
PyMODINIT_FUNC PyInit_attention() { return PyModuleDef_Init(&definition); }
"""

include, root = sysconfig.get_path("include"), Path(torch.__file__).parent
if not Path(include, "Python.h").exists():
    print("needs Python's C headers")
    sys.exit(77)

with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder:
    header = INSTALLED_HEADER if "--rebuild" in sys.argv else NEWER_HEADER
    Path(folder, "attention.cpp").write_text(header + SOURCE)
    build = ["g++", "-std=c++17", "-shared", "-fPIC", "attention.cpp", "-o", "attention.so"]
    build += [f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"]
    build += [f"-I{include}", f"-I{root}/include", f"-L{root}/lib", "-Wl,--no-as-needed", "-lc10"]
    subprocess.run(build, cwd=folder, check=True)

    sys.path.insert(0, folder)
    assert importlib.import_module("attention").__doc__ == "attends", "another module was imported"
