"""The job's own tests, which know nothing of the harness either."""

import torch
from train import Classifier


def test_there_is_a_score_for_each_class():
    assert Classifier()(torch.randn(5, 32)).shape == (5, 4)


def test_the_temperature_gets_a_gradient():
    model = Classifier()
    model(torch.randn(5, 32)).square().sum().backward()
    assert model.temperature.grad != 0
