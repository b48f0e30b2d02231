"""The Dockerfile's steps, run without Docker on what .dockerignore lets into the build context.

A folder stands for the image's root. Dependencies are those of the environment that runs the tests, and
the step that makes a user is left out. Kernels are compiled afresh only at full size.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib import import_module
from pathlib import Path
from string import Template

import pytest
from numba.core.caching import UserProvidedCacheLocator

from fogplan import Agent
from fogplan_lab.scenario import Scenario
from fogplan_lab.servers import Server
from serving.support import DOOR_KEY, FULL, ROOT, decisions, expected, traffic

pytestmark = pytest.mark.slow


def copy_context(to):
    everything, *kept, caches = (ROOT / ".dockerignore").read_text().split()
    assert (everything, caches) == ("*", "**/__pycache__") and all(line[0] == "!" for line in kept)
    for line in kept:
        copy(ROOT / line[1:], to / line[1:])


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    else:
        shutil.copy(source, target)


def stages(root):
    """Each stage's instructions, after those of the stages that it is built on."""
    text = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")
    text = re.sub(r'(?<=[ ="])/(?=opt|source|var)', f"{root}/", text)
    found, arguments = {}, {}
    for word, rest in re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE):
        if word == "ARG":
            arguments.update([rest.split("=")])
        elif word == "FROM":
            parent, _, name = Template(rest).substitute(arguments).partition(" AS ")
            steps = found[name or "final"] = list(found.get(parent, []))
        else:
            steps.append((word, rest))
    return found


def replay(steps, context, root):
    variables = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    # pip reads the second of these upside down.
    variables |= {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    for word, rest in steps:
        if word == "ENV":
            variables.update(pair.split("=") for pair in Template(rest).substitute(variables).split())
        elif word == "COPY" and rest.startswith("--from=build"):
            shutil.rmtree(root / "source")
        elif word == "COPY":
            source, target = rest.split()
            copy(context / source, Path(target, source))
        elif word == "RUN" and not rest.startswith("useradd"):
            subprocess.run(rest, shell=True, cwd=root, env=variables, check=True)
            for site in root.glob("opt/*/lib/*/site-packages"):
                (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
                # With no index, pip could not replace the old setuptools that a new venv may bring.
                for bundled in site.glob("setuptools*"):
                    shutil.rmtree(bundled)
    return variables


def lend_kernels(root):
    """Puts this checkout's compiled kernels where the image's Numba looks for its own."""
    traffic()
    (site,) = root.glob("opt/fogplan/lib/*/site-packages")
    for package in site.glob("fogplan*/__init__.py"):
        ours = Path(import_module(package.parent.name).__file__).parent
        for kernel in ours.rglob("*.nb[ic]"):
            module = package.parent / kernel.parent.relative_to(ours)
            folder = UserProvidedCacheLocator.get_suitable_cache_subpath(module)
            copy(kernel, root / "var/cache/fogplan" / folder / kernel.name)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    context, root = tmp_path_factory.mktemp("context"), tmp_path_factory.mktemp("image")
    copy_context(context)
    found = stages(root)
    replay(found["build"], context, root)
    if not FULL:
        lend_kernels(root)
    variables, last = replay(found["final"], context, root), dict(found["final"])
    program, *arguments = json.loads(last["ENTRYPOINT"]) + json.loads(last["CMD"])
    assert not FULL or list(root.glob("var/cache/fogplan/**/*.nbi"))
    return [root / "opt/fogplan/bin" / program, *arguments], variables


def test_the_default_command_says_what_it_needs(image):
    command, variables = image
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)
    assert done.returncode and "0.0.0.0:50051" in done.stderr and "FOGPLAN_ALLOW_PLAINTEXT" in done.stderr


def test_the_image_serves(image):
    command, variables = image
    level = Scenario(DOOR_KEY)
    with (
        Server(command, variables | {"FOGPLAN_LISTEN": "0", "FOGPLAN_MODEL": "frontier"}) as server,
        Agent.connect(server.wait().address) as agent,
    ):
        assert decisions(agent, level, (0,)) == expected(level, (0,))
