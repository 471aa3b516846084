"""How many tasks the team needs, so that nobody reaches the end of the queue."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from pickwise_client.label_studio.tasks import Task

MOST_WAITING = 1000
BATCH = 10  # tasks added at a time, and the fewest that wait
_RESERVE_SECONDS = 10  # of the team's work, beyond the connector's own delay
_RECENT = timedelta(minutes=2)
_GAPS = 9  # a person's pace is the median of their last few
_SHORTEST_GAP = 0.5  # seconds: closer answers were imported, or given by a program
_MOST_PASSED_OVER = 20  # or one for each person: more were passed by labelling out of order


def reserve(tasks: Iterable[Task], now: datetime, delay: float) -> int:
    """The free tasks at which to ask for more, if those take `delay` seconds to arrive."""
    times, since = defaultdict(list), now - _RECENT
    for task in tasks:
        for annotation in task.annotations:
            if annotation.created_at > since:
                times[annotation.person].append(annotation.created_at.timestamp())
    pace = 0.0
    for theirs in times.values():
        if gaps := [later - earlier for earlier, later in pairwise(sorted(theirs))][-_GAPS:]:
            pace += 1 / max(median(gaps), _SHORTEST_GAP)
    on_screens = len(times)
    needed = math.ceil(pace * (_RESERVE_SECONDS + 2 * delay)) + on_screens
    return min(max(needed, BATCH), MOST_WAITING - BATCH)


def free(tasks: Collection[Task], drafted: Collection[int]) -> int:
    """The tasks that anyone may be handed. One that is postponed or left open is locked for a day.
    Label Studio shows no locks, but a postponed task has a draft, and others pass a locked one."""
    front = max((task.id for task in tasks if task.annotations), default=0)
    untouched = [task.id for task in tasks if task.is_untouched and task.id not in drafted]
    people = {person for task in tasks for person in task.answers}
    passed_over = sum(number < front for number in untouched)
    return len(untouched) - min(passed_over, max(_MOST_PASSED_OVER, len(people)))
