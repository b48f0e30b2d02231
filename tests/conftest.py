import sys

import pytest

from fogplan_cli.main import main


@pytest.fixture
def fogplan(capsys, monkeypatch):
    """Run the command in this process. Gives its output, or with `fails` its one line of error."""

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["fogplan", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, error = capsys.readouterr()
        assert bool(stop.value.code) == fails, error
        assert not fails or error.count("\n") == 1
        return error if fails else out

    return run


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"
