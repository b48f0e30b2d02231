"""The --trace and --html files of a command."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from fogplan.trace.episode import Episode
from fogplan_core.errors import InvalidInput
from fogplan_core.files import check_output
from fogplan_lab.colourless import colourless


class TraceOutput:
    """Collects recorded episodes and writes them. Making one validates the paths, before any work is done.

    With `per_cause`, it keeps only episodes that were not won, and that many of each cause. `others` are the
    command's other files, which these must not replace.
    """

    def __init__(
        self,
        trace: Path | None,
        html: Path | None,
        overwrite: bool,
        per_cause: int | None = None,
        others: Sequence[Path | None] = (),
    ) -> None:
        self._trace, self._html, self._overwrite, self._per_cause = trace, html, overwrite, per_cause
        self.episodes: list[Episode] = []
        self._losses = Counter[str]()
        self.is_wanted = bool(trace or html)
        taken = {path.resolve() for path in others if path}
        for flag, path in (("trace", trace), ("html", html)):
            if path:
                if path.resolve() in taken:
                    raise InvalidInput(flag, f"{path} is also another of this command's files")
                check_output(flag, path, overwrite)
                taken.add(path.resolve())

    @property
    def keeper(self) -> Callable[[Episode], None] | None:
        """`keep`, or None if nothing is to be recorded."""
        return self.keep if self.is_wanted else None

    def keep(self, episode: Episode) -> None:
        cause = colourless(episode.summary)
        self._losses[cause] += not episode.won
        if self._per_cause is None or 0 < self._losses[cause] <= self._per_cause:
            self.episodes.append(episode)

    def write(self) -> None:
        """Write the files, even without episodes, so that none is left over from an earlier run."""
        if not self.is_wanted:
            return
        from fogplan import Trace

        trace = Trace(self.episodes)
        for flag, path, save in (("trace", self._trace, trace.save), ("html", self._html, trace.save_html)):
            if path:
                check_output(flag, path, self._overwrite)
                save(path)
        if self._per_cause:
            kept = f"Kept the traces of {len(self.episodes)} of the {self._losses.total()} episodes not won."
            print(kept, file=sys.stderr)
