# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Setting torch._dynamo.config.log_level raises AttributeError"
# source = "https://github.com/pytorch/pytorch/issues/104022"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["config"]
#
# [[tool.repro.symptom]]
# raises = "AttributeError"
# match = "log_level does not exist"
#
# [[tool.repro.remedy]]
# summary = "Call torch._logging.set_logs(dynamo=...)"
# args = ["--migrate"]
#
# [[tool.repro.trigger]]
# uses = "torch._dynamo.config.log_level"
# ///
"""A script that quiets Dynamo with config.log_level stops at that line.

The setting gave way to torch._logging, and config modules refuse names that they do not know.
"""

import logging
import sys

import torch._dynamo.config

if "--migrate" in sys.argv:
    torch._logging.set_logs(dynamo=logging.ERROR)
else:
    torch._dynamo.config.log_level = logging.ERROR
    assert torch._dynamo.config.log_level == logging.ERROR, "the setting was not kept"
