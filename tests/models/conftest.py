import pytest

from support.networks import need_extra


@pytest.fixture
def torch():
    need_extra("train")
    import torch

    torch.set_num_threads(1)  # tests run side by side
    torch.manual_seed(0)
    return torch


@pytest.fixture
def model_command():
    """`heattrail model` in this process, which imports PyTorch only once."""
    from heattrail_tools.cli.model import app

    return lambda *arguments: app(list(map(str, arguments)), standalone_mode=False)
