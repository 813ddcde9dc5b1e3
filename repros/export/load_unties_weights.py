# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "Tied weights are separate parameters after torch.export.save and load"
# source = "measured: 2.8.0 against 2.9.1; no report found"
# reach = "few"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the tied weight is now two parameters"
#
# [[tool.repro.remedy]]
# summary = "Tie the weights again after loading"
# args = ["--tie-again"]
#
# [[tool.repro.trigger]]
# uses = "torch.export.load"
# in_file = '\.weight = \S+\.weight\b|tie_(word_embeddings|weights)'
# when = "the loaded module is trained, converted or has its parameters counted"
# ///
"""A loaded program has two parameters where the model had one that two layers shared.

Its results are the same, but parameters() yields the weight twice, so a count of parameters or an
optimizer sees another model.
"""

import io
import sys

import torch
from torch import nn

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

model = nn.Sequential(nn.Embedding(4, 2), nn.Linear(2, 4, bias=False))
model[1].weight = model[0].weight
tokens = torch.tensor([0, 3])
file = io.BytesIO()
torch.export.save(torch.export.export(model, (tokens,)), file)
file.seek(0)
loaded = torch.export.load(file).module()
if "--tie-again" in sys.argv:
    loaded.get_submodule("1").weight = loaded.get_submodule("0").weight
torch.testing.assert_close(loaded(tokens), model(tokens))
count = sum(parameter.numel() for parameter in loaded.parameters())
assert count == 8, f"the tied weight is now two parameters: {count} elements"
