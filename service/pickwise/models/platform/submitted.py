"""What the platform has sent to a campaign, at one moment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Ints, groups
from pickwise.models.platform.outputs import Output
from pickwise.models.platform.storage import FILE_ROWS, RECENT, Files, Source, load_or_newer
from pickwise.store.files import Folder

HEAD_VOTE = 0.5  # beside a lone bare label: enough to grade it, too little to overturn it


@dataclass(frozen=True)
class Submitted:
    folder: Folder
    files: Files
    recent: Mapping[Source, Output]  # each one's small submissions, whose file is soon deleted

    def sources(self, form: str) -> list[Source]:
        return sorted({source for source, _ in self.files if source.form == form})

    def outputs(self, form: str) -> Iterator[Output]:
        """Each file of that form, read as it is reached."""
        places = sorted(place for place in self.files if place[0].form == form)
        return filter(None, map(self._output, places))

    def sent(self, source: Source, rows: Ints) -> Iterator[tuple[Ints, Output]]:
        """Positions in `rows`, and the source's output for those."""
        unsent = np.ones(len(rows), bool)
        for shard, members in [(RECENT, np.arange(len(rows))), *groups(rows // FILE_ROWS)]:
            if (source, shard) in self.files and (output := self._output((source, shard))):
                at = np.searchsorted(output.rows[:-1], rows[members])
                sent = (output.rows[at] == rows[members]) & unsent[members]
                unsent[members[sent]] = False
                yield members[sent], output[at[sent]]

    def _output(self, place: tuple[Source, int]) -> Output | None:
        source, shard = place
        if shard == RECENT:
            return self.recent[source]
        return load_or_newer(self.folder, self.files[place])
