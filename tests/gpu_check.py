"""`make gpu-check`: the CUDA tests, the ranker's benchmark, and as much of `mini`'s training as time allows.

The folder that it is given holds the training run, which the next call resumes. Without a GPU, the same
stages run on the CPU at a small size.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import torch

from fogplan_lab.bench.start import FOGPLAN
from fogplan_lab.training.recipe import MULTI_ROOM

SECONDS = 520
# The comparison is left to the next call if training leaves it less than this.
SECONDS_TO_COMPARE = 120
SMALL_RUN = "--layouts 50 --labelled 10 --epochs 1 --rounds 2 --round-episodes 2 --episodes 5"


def main(folder):
    deadline = time.monotonic() + SECONDS

    def run(*command, **options):
        left = deadline - time.monotonic()
        return subprocess.run(list(map(str, command)), check=True, timeout=left, **options).stdout

    has_gpu, model = torch.cuda.is_available(), folder / "mini.safetensors"
    envs, episodes = (MULTI_ROOM, 200) if has_gpu else (MULTI_ROOM[:1], 20)
    print(f"on {torch.cuda.get_device_name() if has_gpu else 'the CPU, at a small size'}", flush=True)
    run(
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-m",
        "not slow",
        Path(__file__).parent / "services/ranker/test_models.py",
    )
    run(*FOGPLAN, "bench", "ranker")

    if not model.exists():
        folder.mkdir(parents=True, exist_ok=True)
        size = (
            ["--device", "cuda"]
            if has_gpu
            else [*envs, "--device", "cpu", "--workers", 1, *SMALL_RUN.split()]
        )
        try:
            run(*FOGPLAN, "train", "--size", "mini", "--out", model, *size)
        except subprocess.TimeoutExpired:
            print(f"Training is not finished. Run this again to resume it from {folder}.")
            return
    if deadline - time.monotonic() < SECONDS_TO_COMPARE:
        print(f"`mini` is trained. Run this again to compare {model} with `tiny`.")
        return

    def steps(ranker):
        levels = [word for env in envs for word in ("--env", env)]
        command = "bench", "exploration", *levels, "--episodes", episodes, "--ranker", ranker, "--json"
        return json.loads(run(*FOGPLAN, *command, stdout=subprocess.PIPE))["exploration"][-1]["learned"]

    mini, tiny = steps(model), steps("tiny")
    print(
        f"`mini` is trained. It takes {mini:.1f} steps and `tiny` {tiny:.1f}: a ratio of {mini / tiny:.3f}."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
