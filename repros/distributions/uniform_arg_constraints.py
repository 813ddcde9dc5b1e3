# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "arg_constraints of Uniform and Wishart can no longer be read from the class"
# source = "https://github.com/pytorch/pytorch/pull/154361"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "'property' object is not (?:iterable|subscriptable)"
# at = 'arg_constraints'
#
# [[tool.repro.remedy]]
# summary = "Read arg_constraints from an instance"
# args = ["--instance"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributions.{Uniform,Wishart}"
# in_file = '\barg_constraints\b'
# when = "arg_constraints is read from one of these classes, or assigned on an instance"
# ///
"""Code that learns a distribution's parameter names from its class fails for Uniform.

The constraints of Uniform and Wishart depend on their values, so the dict became a property.
"""

import sys

from torch.distributions import Normal, Uniform

for family, expected in ((Normal, ["loc", "scale"]), (Uniform, ["high", "low"])):
    owner = family(0.0, 1.0) if "--instance" in sys.argv else family
    assert sorted(owner.arg_constraints) == expected
