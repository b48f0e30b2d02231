import minari
import pytest


@pytest.fixture
def collect(fogplan, datasets):
    def run(level, episodes, *arguments, name="demos/set-v0", workers=1, fails=False):
        settings = "--episodes", episodes, "--dataset", name, "--workers", workers
        said = fogplan("collect", level, *settings, *arguments, fails=fails)
        return said if fails or "--shard" in arguments else minari.load_dataset(name)

    return run
