"""Checkpoints of feature version 1."""

import base64
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from fogplan import load_belief
from fogplan_core.ports import RankQuery
from fogplan_ranker.checkpoint import FORMAT, load_checkpoint, save_checkpoint
from fogplan_ranker.features.extraction import features_of
from fogplan_ranker.load import load_ranker
from fogplan_ranker.models.networks import NETWORKS
from fogplan_ranker.shapes import weight_shapes

RELEASED = Path(__file__).parents[2] / "released" / "0.1.0"


@pytest.mark.parametrize("saved_again", [False, True])
def test_the_released_model_gives_the_scores_that_the_release_gave(saved_again, tmp_path):
    path = RELEASED / "ranker.safetensors"
    if saved_again:
        save_checkpoint(load_checkpoint(path), path := tmp_path / "again")
    ranker = load_ranker(str(path))
    for case in json.loads((RELEASED / "ranker-scores.json").read_text()):
        (tmp_path / "belief").write_bytes(base64.b64decode(case["belief"]))
        query = RankQuery(load_belief(tmp_path / "belief"), np.array(case["candidates"], np.int32))
        np.testing.assert_allclose(ranker.score([query]).scores[0], case["scores"], atol=1e-5)


@pytest.mark.parametrize("size", ["linear", "mini"])
def test_the_other_sizes_still_read_the_first_48_features_alone(size, queries, tmp_path):
    random = np.random.default_rng(0)
    weights = {
        name: random.normal(0, 0.05, shape).astype(np.float32)
        for name, shape in weight_shapes(size, 48).items()
    }
    digest = hashlib.sha256(b"".join(name.encode() + weights[name].tobytes() for name in sorted(weights)))
    metadata = {"format": FORMAT, "features": "1", "size": size, "sha256": digest.hexdigest()}
    save_file(weights, tmp_path / "old", metadata)
    ranker, old = load_ranker(str(tmp_path / "old"), "cpu"), NETWORKS[size]()
    assert ranker.version == f"{size}-{digest.hexdigest()[:8]}"

    for name, weight in old.named_parameters():
        weight.data = torch.from_numpy(weights[name])
    for query in queries[:3]:
        features = torch.from_numpy(features_of(ranker.atlas, query)[None, :, :48])
        expected = features @ old.direct.weight[0] + old.correction(features, features[..., 0] < np.inf)
        np.testing.assert_allclose(ranker.score([query]).scores[0], expected[0].detach(), atol=1e-4)
