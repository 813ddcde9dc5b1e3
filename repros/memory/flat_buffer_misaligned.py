# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Flattening parameters misaligns a weight that a custom kernel reads 16 bytes at a time"
# source = "PyTorch forums: 'Pytorch tensor abnormal, how to debug'"
# reach = "few"
# kind = "pitfall"
# fidelity = "analogue"
# ranks = 1
# needs = {programs = ["gcc"], machine = "x86_64"}
# tags = ["crash", "extension"]
# parameters = {outputs = {min = 1, max = 32}}
# reported_as = [
#     'CUDA error: misaligned address',
#     'Address 0x[0-9a-f]+ is misaligned',
# ]
#
# [[tool.repro.symptom]]
# signal = "SIGSEGV"
# at = 'kernel\.copy_aligned\('
#
# [[tool.repro.remedy]]
# summary = "Pad the layers ahead of the weight to a multiple of 16 bytes (8 outputs in bfloat16)"
# args = ["--outputs=8"]
#
# [[tool.repro.remedy]]
# summary = "Give the kernel a clone() of the weight; contiguous() does not move it"
# args = ["--clone"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.utils.vector_to_parameters()"
# when = "a custom kernel that needs aligned memory reads one of the parameters"
#
# [[tool.repro.trigger]]
# uses = "deepspeed.initialize()"
# when = "a custom kernel that needs aligned memory reads a parameter, and an earlier one's size is no multiple of 16 bytes"
#
# [tool.repro.in_reports]
# needs = 'deepspeed|vector_to_parameters|flat(?:ten|_param|_buffer| buffer)'
# ///
"""An unrelated Linear(1200, 1) makes a fused norm kernel fault.

Optimizers such as DeepSpeed's keep all parameters as views of one flat buffer. The layer's single
bfloat16 bias shifts everything behind it by 2 bytes. torch's own kernels cope, but one that takes
16-byte alignment for granted faults. As in the report, 2 and 4 outputs fail too and 8 work.
The report never settles the cause: it is inferred from those sizes and the faulting address.

This is the CPU analogue of "CUDA error: misaligned address" (cuda/flat_buffer_misaligned). An
aligned SSE load stands in for the vector load of flash-attention's norm kernel.
"""

import argparse
import ctypes
import subprocess
import tempfile

import torch
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

SOURCE = b"""
typedef long long chunk __attribute__((vector_size(16)));

/* volatile keeps the compiler from swapping the aligned loads for a call to memcpy. */
void copy_aligned(const volatile chunk *from, chunk *to, int chunks) {
    for (int i = 0; i < chunks; i++) to[i] = from[i];
}
"""

parser = argparse.ArgumentParser()
parser.add_argument("--outputs", type=int, default=1)
parser.add_argument("--clone", action="store_true")
options = parser.parse_args()

with tempfile.TemporaryDirectory(dir=".") as folder:
    library = f"{folder}/kernel.so"
    build = ["gcc", "-O2", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(build, input=SOURCE, check=True)
    kernel = ctypes.CDLL(library)
kernel.copy_aligned.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int]

gate, norm = nn.Linear(1200, options.outputs), nn.LayerNorm(1200)
parameters = list(nn.ModuleList([gate, norm]).bfloat16().parameters())
vector_to_parameters(parameters_to_vector(parameters), parameters)

weight = norm.weight.clone() if options.clone else norm.weight.contiguous()
result = torch.zeros(1200, dtype=torch.bfloat16)
kernel.copy_aligned(weight.data_ptr(), result.data_ptr(), 1200 // 8)
assert result.tolist() == [1.0] * 1200, "the kernel misread the weight"
