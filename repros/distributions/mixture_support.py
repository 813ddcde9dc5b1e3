# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "The support of MixtureSameFamily is a new constraint, which biject_to does not know"
# source = "https://github.com/pytorch/pytorch/pull/151317"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "NotImplementedError"
# match = 'Cannot transform MixtureSameFamilyConstraint constraints'
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'cannot reshape tensor of 0 elements'
# at = 'mixture_same_family'
#
# [[tool.repro.remedy]]
# summary = "Use the support of component_distribution, and pass validate_args=False if a batch can be empty"
# args = ["--component", "--unchecked"]
#
# [[tool.repro.trigger]]
# uses = ["torch.distributions.MixtureSameFamily", "torch.distributions.{biject_to,transform_to}"]
# when = "a transform is looked up for the mixture's support"
#
# [[tool.repro.trigger]]
# uses = "torch.distributions.MixtureSameFamily(validate_args@2=absent or True)"
# when = "the mixture is the prior of a sampler that looks up a transform for its support, or log_prob gets an empty batch"
# ///
"""A sampler cannot map a mixture prior to unconstrained space, and an empty batch has no log_prob.

The mixture's support was that of its components. It is now wrapped in a constraint for which no
transform is registered, and whose check cannot reshape a tensor without elements.
"""

import sys

import torch
from torch.distributions import Categorical, Gamma, MixtureSameFamily, biject_to

weights, components = Categorical(torch.ones(2)), Gamma(torch.tensor([1.0, 4.0]), 1.0)
if "--unchecked" in sys.argv:
    prior = MixtureSameFamily(weights, components, validate_args=False)
else:
    prior = MixtureSameFamily(weights, components)

support = prior.component_distribution.support if "--component" in sys.argv else prior.support
free = torch.tensor([-1.0, 2.0])
torch.testing.assert_close(biject_to(support)(free), free.exp())
assert prior.log_prob(torch.empty(0)).shape == (0,)
