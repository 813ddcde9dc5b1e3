# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Flattening parameters misaligns a weight that a CUDA kernel reads 16 bytes at a time"
# source = "PyTorch forums: 'Pytorch tensor abnormal, how to debug'"
# reach = "few"
# kind = "pitfall"
# fidelity = "analogue"
# ranks = 1
# needs = {gpus = 1}
# tags = ["cuda", "extension"]
# reported_as = ['Address 0x[0-9a-f]+ is misaligned']
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "CUDA error: misaligned address"
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "numel: integer multiplication overflow"
# at = '_tensor_str\.py'
#
# [[tool.repro.remedy]]
# summary = "Pad the layers ahead of the weight to a multiple of 16 bytes (8 outputs in bfloat16)"
# args = ["--pad"]
#
# [[tool.repro.remedy]]
# summary = "Give the kernel a clone() of the weight; contiguous() does not move it"
# args = ["--clone"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.utils.vector_to_parameters()"
# device = "cuda"
# when = "a custom kernel that needs aligned memory reads one of the parameters"
#
# [[tool.repro.trigger]]
# uses = "deepspeed.initialize()"
# device = "cuda"
# when = "a custom kernel that needs aligned memory reads a parameter, and an earlier one's size is no multiple of 16 bytes"
#
# [tool.repro.in_reports]
# needs = 'deepspeed|vector_to_parameters|flat(?:ten|_param|_buffer| buffer)'
# ///
"""A tensor has the right shape and dtype, but printing it raises.

Optimizers such as DeepSpeed's keep all parameters as views of one flat buffer, where the single
bfloat16 bias of a Linear(1200, 1) shifts everything behind it by 2 bytes. A kernel that loads the
norm weight 16 bytes at a time then faults. The launch is asynchronous and the error sticks, so
whatever uses the GPU next gets "misaligned address". The report also has "numel: integer
multiplication overflow" from print, presumably from a garbage count of the elements to format.
It never settles the cause, which is inferred from the layer sizes and the faulting address.

The kernel keeps only the vector load of flash-attention's norm kernel. It is PTX, which the driver
compiles, so no CUDA toolkit is needed. memory/flat_buffer_misaligned is the analogue on CPU.
"""

import ctypes
import sys

import torch
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

# In CUDA C++, for two uint4 pointers: to[threadIdx.x] = from[threadIdx.x];
PTX = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry copy_aligned(.param .u64 from, .param .u64 to) {
    .reg .u32 %thread, %word<4>;
    .reg .u64 %from, %to;
    ld.param.u64 %from, [from];
    ld.param.u64 %to, [to];
    cvta.to.global.u64 %from, %from;
    cvta.to.global.u64 %to, %to;
    mov.u32 %thread, %tid.x;
    mad.wide.u32 %from, %thread, 16, %from;
    mad.wide.u32 %to, %thread, 16, %to;
    ld.global.v4.u32 {%word0, %word1, %word2, %word3}, [%from];
    st.global.v4.u32 [%to], {%word0, %word1, %word2, %word3};
    ret;
}
"""


def driver(name, *args):
    status = getattr(ctypes.CDLL("libcuda.so.1"), name)(*args)
    assert status == 0, f"{name} returned {status}"


def copy_aligned(source, target):
    """Launch on the default stream, in the context that torch has made current."""
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    driver("cuModuleLoadData", ctypes.byref(module), PTX)
    driver("cuModuleGetFunction", ctypes.byref(kernel), module, b"copy_aligned")
    pointers = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (source, target)]
    arguments = (ctypes.c_void_p * 2)(*map(ctypes.addressof, pointers))
    grid, block = (1, 1, 1), (source.numel() // 8, 1, 1)
    driver("cuLaunchKernel", kernel, *grid, *block, 0, None, arguments, None)


if torch.version.cuda is None:
    print("needs a build of torch for NVIDIA's CUDA")
    sys.exit(77)

gate, norm = nn.Linear(1200, 8 if "--pad" in sys.argv else 1), nn.LayerNorm(1200)
parameters = list(nn.ModuleList([gate, norm]).to("cuda", torch.bfloat16).parameters())
vector_to_parameters(parameters_to_vector(parameters), parameters)

weight = norm.weight.clone() if "--clone" in sys.argv else norm.weight.contiguous()
result = torch.zeros(1200, dtype=torch.bfloat16, device="cuda")
copy_aligned(weight, result)
print(result)
assert result.tolist() == [1.0] * 1200, "the kernel misread the weight"
