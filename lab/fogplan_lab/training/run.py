"""A training run, which can be stopped at any time and taken up where it last saved."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from fogplan_core.errors import InvalidInput
from fogplan_core.files import atomic_writer
from fogplan_lab.training.atlas_fitting import fit_atlas
from fogplan_lab.training.batches import Decisions
from fogplan_lab.training.contrastive import TEMPERATURE, distil_epoch, train_epoch
from fogplan_lab.training.curriculum import Curriculum
from fogplan_lab.training.pool import WorkerPool
from fogplan_lab.training.recipe import Recipe
from fogplan_lab.training.rollouts import Policy, Rollouts, frontier_with, plays_of, roll_out
from fogplan_lab.training.tuning import Critic, Round
from fogplan_ranker.atlas.mixture import CODE_WIDTH
from fogplan_ranker.checkpoint import Checkpoint, save_checkpoint
from fogplan_ranker.features import FEATURE_VERSION
from fogplan_ranker.load import checkpoint_named
from fogplan_ranker.models.accelerated import checkpoint_of, choose_device, network_of
from fogplan_ranker.models.networks import NETWORKS

# Learning rates at the start of each stage; both fall to nothing by its end.
_RATES = {"linear": (2e-2, 1e-2), "tiny": (3e-3, 5e-4), "mini": (3e-4, 3e-5)}
_CRITIC_RATE = 1e-3
_CRITIC_WARM_UP = 8
# Environments count by their relative saving, except that very short ones count as this long.
_SHORTEST = 20
# Some rounds drop the layout classes' embeddings, so that the network transfers to other atlases.
_NAMELESS_EVERY = 6
_DRAFT = ".draft"


class Run:
    def __init__(self, recipe: Recipe, out: Path, device: str, workers: int | None) -> None:
        self._recipe, self._out, self._workers = recipe, out, workers
        self._device = choose_device(device)
        self._folder = out.with_name(out.name + ".run")
        self._stamp = f"{recipe} with features {FEATURE_VERSION}"
        torch.manual_seed(recipe.seed)
        start = starting_point(recipe.start)
        # Weights of another size cannot be copied, so that model is distilled.
        self._teacher = start if start and start.size != recipe.size else None
        network = network_of(start) if start and not self._teacher else NETWORKS[recipe.size]()
        self._network = network.to(self._device)
        self._critic = Critic(len(recipe.envs)).to(self._device)
        self._optimisers = [
            torch.optim.Adam(each.parameters(), _CRITIC_RATE) for each in (self._network, self._critic)
        ]

    @property
    def episodes(self) -> int:
        """What `train` counts up to."""
        recipe = self._recipe
        return len(recipe.envs) * recipe.labelled_episodes + recipe.rounds * recipe.played_in_a_round

    def train(self, advance: Callable[[int], None]) -> Checkpoint:
        recipe, done = self._recipe, self._resume()
        with WorkerPool(self._workers) as pool:
            self._pool, self._advance = pool, advance
            self._curriculum = Curriculum(recipe, pool)
            self._atlas = fit_atlas(self._curriculum.layouts, recipe.seed)
            rollouts = self._labelled()
            labelled = Decisions(rollouts, self._device)
            if not len(labelled.everything):
                self._tidy()
                raise InvalidInput(
                    "env", "the agent never had to choose where to look, so there is nothing to learn"
                )
            usual_steps = torch.tensor(np.maximum(rollouts.mean_steps(), _SHORTEST)).float().to(self._device)
            advance(recipe.played_in_a_round * max(done - recipe.epochs, 0))
            for stage in range(done, recipe.epochs + recipe.rounds):
                random, optimiser = np.random.default_rng([recipe.seed, stage]), self._optimisers[0]
                first_rate, tuning_rate = _RATES[recipe.size]
                if stage < recipe.epochs:
                    optimiser.param_groups[0]["lr"] = first_rate * (1 - stage / recipe.epochs)
                    self._study(labelled, random)
                else:
                    optimiser.param_groups[0]["lr"] = tuning_rate * (
                        1 - (stage - recipe.epochs) / recipe.rounds
                    )
                    self._tune(stage - recipe.epochs, usual_steps, random)
                self._save("state", self._state() | {"done": torch.tensor(stage + 1)})

        checkpoint = checkpoint_of(recipe.size, self._network, self._atlas)
        save_checkpoint(checkpoint, self._out, str(recipe))
        self._tidy()
        return checkpoint

    def _study(self, labelled: Decisions, random: np.random.Generator) -> None:
        if self._teacher:
            teacher = network_of(self._teacher).to(self._device)
            distil_epoch(self._network, teacher, self._optimisers[0], labelled, random)
        else:
            train_epoch(self._network, self._optimisers[0], labelled, random)

    def _policy(self, checkpoint: Checkpoint, label: bool = False) -> Policy:
        device = "cpu" if self._device == "cpu" else "auto"
        return Policy(checkpoint, TEMPERATURE, label, self._recipe.task, device)

    def _tune(self, index: int, usual_steps: Tensor, random: np.random.Generator) -> None:
        recipe, atlas, (optimiser, critic_optimiser) = self._recipe, self._atlas, self._optimisers
        if index % _NAMELESS_EVERY == _NAMELESS_EVERY - 1 and len(recipe.envs) > 1:
            atlas = atlas._replace(codes=0 * atlas.codes)
        policy = self._policy(checkpoint_of(recipe.size, self._network, atlas))
        fresh = roll_out(self._curriculum.round(index, random), policy, self._pool, self._advance)
        if len(fresh.counts):
            played = Round(fresh, usual_steps, self._device)
            for _ in range(_CRITIC_WARM_UP if index == 0 else 1):
                savings = played.fit_critic(self._critic, critic_optimiser, random)
            played.improve(self._network, optimiser, savings, random)

    def _labelled(self) -> Rollouts:
        recipe = self._recipe
        if saved := self._load("labelled"):
            self._advance(len(saved["episodes"]))
            return Rollouts(*(saved[name].numpy() for name in Rollouts._fields))
        self._folder.mkdir(exist_ok=True)
        if self._teacher:
            policy = self._policy(self._teacher._replace(atlas=self._atlas))
        else:
            policy = self._policy(frontier_with(self._atlas), label=recipe.epochs > 0)
        rollouts = roll_out(plays_of(recipe.envs, recipe.seeds(None)), policy, self._pool, self._advance)
        self._save("labelled", {name: torch.from_numpy(array) for name, array in rollouts._asdict().items()})
        return rollouts

    def _state(self) -> dict[str, Tensor]:
        state: dict[str, Tensor] = {}
        for part, (module, optimiser) in enumerate(
            zip((self._network, self._critic), self._optimisers, strict=True)
        ):
            state |= {f"{part}/weights/{name}": value for name, value in module.state_dict().items()}
            for index, moments in optimiser.state_dict()["state"].items():
                state |= {f"{part}/{index}/{name}": value for name, value in moments.items()}
        return state

    def _resume(self) -> int:
        """The number of epochs and rounds already done."""
        saved = self._load("state")
        done = int(saved.pop("done", 0))
        for part, (module, optimiser) in enumerate(
            zip((self._network, self._critic), self._optimisers, strict=True)
        ):
            groups: dict[str, dict[str, Tensor]] = {}
            for key, value in saved.items():
                owner, group, name = key.split("/")
                if owner == str(part):
                    groups.setdefault(group, {})[name] = value
            if groups:
                module.load_state_dict(groups.pop("weights"))
                moments = {int(index): values for index, values in groups.items()}
                optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        return done

    def _save(self, name: str, tensors: dict[str, Tensor]) -> None:
        with atomic_writer(self._folder / name, _DRAFT) as file:
            file.write(save(tensors, {"recipe": self._stamp}))

    def _tidy(self) -> None:
        """The folder may have been there before, with someone else's files in it."""
        for name in ("labelled", "state", _DRAFT):
            (self._folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            self._folder.rmdir()

    def _load(self, name: str) -> dict[str, Tensor]:
        path = self._folder / name
        if not path.exists():
            return {}
        try:
            with safe_open(path, "pt") as file:
                if (file.metadata() or {}).get("recipe") != self._stamp:
                    raise InvalidInput(
                        str(self._folder),
                        "holds an unfinished run with other settings; repeat those, or delete it",
                    )
                return {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
        except SafetensorError as error:
            raise InvalidInput(str(path), f"damaged ({error}); delete it to do that part again") from None


def starting_point(name: str) -> Checkpoint | None:
    """The checkpoint to start from. None means new weights, which give the frontier score."""
    if name.strip().lower() == "frontier":
        return None
    start = checkpoint_named(name)
    weights = {name: weight.copy() for name, weight in start.weights.items()}
    # Its embeddings were for the layout classes of its own atlas.
    for layer in weights.keys() & {"direct.weight", "embed.weight"}:
        weights[layer][:, -CODE_WIDTH:] = 0
    return start._replace(weights=weights)
