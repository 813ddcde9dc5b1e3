# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Recurrent layers refuse a batch_first or bias that is not a bool, and a NumPy input_size"
# source = "https://github.com/pytorch/pytorch/pull/166980"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "batch_first should be of type bool"
#
# [[tool.repro.remedy]]
# summary = "Convert flags with bool() and sizes with int()"
# args = ["--bool"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.{LSTM,GRU,RNN}(batch_first=not bool)"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.{LSTM,GRU,RNN}(bias=not bool)"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.{LSTM,GRU}(@3=not bool)"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.{LSTM,GRU}(@4=not bool)"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.RNN(@4=not bool)"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.RNN(@5=not bool)"
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.{LSTM,GRU,RNN}(input_size@0=not int)", "numpy"]
# in_file = '\b(np|numpy)\.|_space\b'
# when = "input_size is a NumPy integer"
# ///
"""An LSTM with batch_first=1 can no longer be built.

The constructor now checks the types of input_size, bias and batch_first. Flags read from a
configuration as 0 or 1, and sizes from np.prod, used to be accepted.
"""

import sys

from torch import nn

config = {"input_size": 2, "hidden_size": 4, "batch_first": 1}
if "--bool" in sys.argv:
    config["batch_first"] = bool(config["batch_first"])
lstm = nn.LSTM(**config)
assert lstm.weight_ih_l0.shape == (16, 2) and lstm.batch_first
