# /// script
# dependencies = ["torch>=2.0", "numpy"]
#
# [tool.repro]
# title = "Recurrent layers refuse a NumPy integer as hidden_size"
# source = "https://github.com/pytorch/pytorch/pull/105659"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "hidden_size should be of type int"
#
# [[tool.repro.remedy]]
# summary = "Convert the size with int()"
# args = ["--int"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.{LSTM,GRU,RNN}(hidden_size@1=not int)", "numpy"]
# in_file = '\b(np|numpy)\.|_space\b'
# when = "hidden_size is a NumPy integer"
# ///
"""An LSTM whose width comes from a NumPy search grid cannot be built.

The constructor now requires a Python int.
"""

import sys

import numpy as np
import torch
from torch import nn

width = (2 ** np.arange(2, 5))[0]
lstm = nn.LSTM(2, int(width) if "--int" in sys.argv else width)
assert lstm(torch.ones(3, 2))[0].shape == (3, 4)
