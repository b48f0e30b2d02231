import pytest
import torch

from fogplan_lab.bench import Settings
from fogplan_lab.bench.ranker import real_queries
from fogplan_ranker.load import checkpoint_named
from fogplan_ranker.models.accelerated import checkpoint_of
from fogplan_ranker.models.networks import NETWORKS


@pytest.fixture(scope="package")
def queries():
    return real_queries(
        Settings(("BabyAI-BossLevel-v0", "BabyAI-GoToObjS4-v0", "MiniGrid-KeyCorridorS4R3-v0"), 4)
    )


@pytest.fixture(scope="package", params=NETWORKS)
def checkpoint(request):
    """With every weight stirred, since a fresh network is just the frontier score."""
    torch.manual_seed(0)
    network = NETWORKS[request.param]().requires_grad_(False)
    for weight in network.parameters():
        weight += 0.03 * torch.randn_like(weight)
    return checkpoint_of(request.param, network, checkpoint_named("learned").atlas)
