# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Gamma.sample passes a generator that a subclass's rsample does not take"
# source = "https://github.com/pytorch/pytorch/pull/177448"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = 'rsample\(\) got an unexpected keyword argument .generator.'
#
# [[tool.repro.remedy]]
# summary = "Accept further keywords in rsample, and pass them on"
# args = ["--keywords"]
#
# [[tool.repro.trigger]]
# subclasses = "torch.distributions.Gamma"
# overrides = ["rsample"]
# inherits = ["sample"]
# when = "rsample does not take generator, and sample is called"
# ///
"""sample fails on a subclass of Gamma that has its own rsample.

Gamma gained a sample method with a generator, which it hands to rsample even when it is None.
"""

import sys

from torch.distributions import Gamma


class FlooredGamma(Gamma):
    if "--keywords" in sys.argv:

        def rsample(self, sample_shape=(), **options):
            return super().rsample(sample_shape, **options).clamp(min=0.5)

    else:

        def rsample(self, sample_shape=()):
            return super().rsample(sample_shape).clamp(min=0.5)


assert FlooredGamma(0.1, 1.0).sample((100,)).min() >= 0.5
