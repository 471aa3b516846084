"""The simulated tasks, by name."""

from pickwise.evaluation.tasks.classes import Classes
from pickwise.evaluation.tasks.numbers import Numbers
from pickwise.evaluation.tasks.tags import Regions, Tags
from pickwise.evaluation.tasks.task import SimulatedTask

SIMULATED: dict[str, type[SimulatedTask]] = {
    task.name: task for task in (Classes, Tags, Numbers, Regions)
}
