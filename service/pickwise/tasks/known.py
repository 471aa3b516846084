"""The tasks, by name."""

from pickwise.errors import InvalidError, listed
from pickwise.tasks.classes.task import CLASS
from pickwise.tasks.numbers.task import NUMBER
from pickwise.tasks.regions.task import REGIONS
from pickwise.tasks.tags.task import TAGS
from pickwise.tasks.task import Task

TASKS = {task.name: task for task in (CLASS, TAGS, NUMBER, REGIONS)}


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise InvalidError(f"unknown task {name[:60]!r}; known: {listed(TASKS)}")
    return TASKS[name]
