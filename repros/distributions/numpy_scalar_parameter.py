# /// script
# dependencies = ["torch>=2.0", "numpy"]
#
# [tool.repro]
# title = "Distributions refuse a NumPy float32 or integer as a parameter"
# source = "https://github.com/scverse/scvi-tools/issues/3465"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "ValueError"
# match = 'Input arguments must all be instances of Number'
#
# [[tool.repro.remedy]]
# summary = "Convert the value with float()"
# args = ["--float"]
#
# [[tool.repro.trigger]]
# uses = ["torch.distributions.{Normal,LogNormal,HalfNormal,Uniform,Gamma,Beta,Exponential,Poisson,Bernoulli,Binomial,NegativeBinomial,Laplace,Cauchy,Gumbel,StudentT}()", "numpy"]
# in_file = '\b(np|numpy)\.'
# when = "a parameter is a NumPy scalar other than float64, such as the mean of a float32 array"
# ///
"""A distribution that is fitted to the mean and deviation of a float32 array raises ValueError.

The check of parameters took any numbers.Number, and now takes only bool, int and float. NumPy's
float64 derives from float and still passes.
"""

import sys

import numpy as np
from torch.distributions import Normal

data = np.array([1, 5], dtype=np.float32)
mean, deviation = data.mean(), data.std()
if "--float" in sys.argv:
    mean, deviation = float(mean), float(deviation)

fitted = Normal(mean, deviation)
assert (fitted.mean.item(), fitted.variance.item()) == (3, 4)
