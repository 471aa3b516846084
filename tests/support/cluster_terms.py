"""Third-party terms that tell a test where they ran."""

import os
import signal
from pathlib import Path

from pickwise.terms import Family, Scale, Term


class Witness(Term):
    """Prefers a high first coordinate. Kills its worker if a file in `folder` says so."""

    name = "witness"
    family = Family.STRUCTURAL
    scale = Scale.LOG
    folder: str = ""

    def score(self, items, context):
        if worker := os.environ.get("WORKER_NAME"):
            Path(self.folder, f"ran-on-{worker}").touch()
            if Path(self.folder, f"kill-{worker}").exists():
                os.kill(os.getpid(), signal.SIGKILL)
        return items.vectors[:, 0]
