"""A virtual environment outside the checkout."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Place:
    def __init__(self, folder, **variables):
        venv.create(folder, symlinks=True)
        self.folder, self.python, self.command = folder, folder / "bin/python", folder / "bin/fogplan"
        self.variables = {"PYTHONPATH": "", **variables}

    def run(self, *command, fails=False):
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | self.variables, text=True, capture_output=True
        )
        assert bool(done.returncode) == fails, done.stderr
        return done.stderr if fails else done.stdout

    def install(self, *arguments):
        pip = sys.executable, "-m", "pip", "--python", self.python
        return self.run(*pip, "install", "--quiet", "--no-compile", *arguments)
