"""Models that are sent to Dask workers."""

from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Travelling:
    """What it has cached stays behind, since a worker makes that sooner than it is sent."""

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
