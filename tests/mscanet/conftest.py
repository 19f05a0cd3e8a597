import pytest


@pytest.fixture(autouse=True)
def one_thread():
    """Several threads on tensors this small only wait for each other on a busy machine."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
