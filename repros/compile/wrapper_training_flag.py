# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "A compiled model reports training=True although the model is in eval mode"
# source = "https://github.com/pytorch/pytorch/issues/122414"
# reach = "some"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "dropout was switched on"
#
# [[tool.repro.remedy]]
# summary = "Read the mode from the original module"
# args = ["--original"]
#
# [[tool.repro.trigger]]
# uses = ["torch.compile(model@0=not function)", "torch.nn.Module.train(@0=...)"]
# when = "a model in eval mode is compiled, and its mode is later restored from the wrapper's .training"
# ///
"""Saving and restoring the mode of a compiled model switches a frozen model to training.

On older releases the wrapper has a training flag of its own, which starts as True whatever the
inner model's mode. The usual `was_training = model.training ... model.train(was_training)` then
turns dropout on.
"""

import sys

import torch

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

original = torch.nn.Dropout(1.0).eval()
teacher = torch.compile(original, backend="eager")

was_training = (original if "--original" in sys.argv else teacher).training
teacher.eval()
teacher.train(was_training)

assert teacher(torch.ones(1)).item() == 1, "dropout was switched on"
