"""A campaign's state with its items on other rows, or its classes under other names."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy, deepcopy

import numpy as np

from pickwise.arrays import Array, Ints, are_in
from pickwise.campaign.answers import Answers, Names
from pickwise.campaign.contents import Contents
from pickwise.campaign.leases import Leases
from pickwise.store.events.campaign_pb2 import CampaignEvent, Displayed, Slot

type NewRows = Callable[[Ints], Ints]  # gives -1 for an item that is dropped

_LABEL_FIELDS = frozenset({"label", "predicted", "withdrawn_label"})


def restated(contents: Contents) -> CampaignEvent:
    return CampaignEvent(restated=contents.to_bytes(), time=contents.time)


def without(contents: Contents, rows: Ints) -> Contents:
    return moved(contents, lambda old: np.where(are_in(old, rows), -1, old))


def moved(contents: Contents, new_rows: NewRows) -> Contents:
    """A copy, which shares the parts that name no row, and the list of the platform's files.

    A label that only dropped items had is dropped too, and so is a class.
    """

    def of_table(table: Array) -> Array:
        table = table.copy()
        table["row"] = new_rows(table["row"])
        return np.compress(table["row"] >= 0, table)

    def of_rows(rows: Iterable[int]) -> list[int]:
        return [row for row in new_rows(np.fromiter(rows, np.int64)).tolist() if row >= 0]

    def of_slots(slots: Iterable[Slot]) -> list[Slot]:
        slots = list(map(deepcopy, slots))
        rows = new_rows(np.array([slot.row for slot in slots], np.int64)).tolist()
        for slot, row in zip(slots, rows, strict=True):
            slot.row = max(row, 0)
        return [slot for slot, row in zip(slots, rows, strict=True) if row >= 0]

    def of_display(display: Displayed) -> Displayed:
        new = deepcopy(display)
        new.ClearField("slots")
        new.slots.extend(of_slots(display.slots))
        return new

    new, answers = copy(contents), contents.answers
    leases = map(of_display, contents.leases.as_displays())
    new.leases = Leases(display for display in leases if display.slots)
    new.shown = OrderedDict((slot.row, slot) for slot in of_slots(contents.shown.values()))
    new.last_display = of_display(contents.last_display)
    new.requeued = set(of_rows(contents.requeued))
    new.test_rows = frozenset(of_rows(contents.test_rows))
    tables = of_table(answers.records), of_table(answers.history)
    used = {n for table in tables for column in _label_columns(table) for n in column.tolist()}
    texts = [text if n in used else None for n, text in enumerate(answers.labels.names)]
    _relabel(new, *tables, texts)
    named = contents.settings.rules.classes_among
    gone = set(named(answers.labels.names)) - set(named(new.answers.labels.names))
    for slot in _slots(new):
        for name in gone.intersection(slot.probabilities):
            del slot.probabilities[name]
    return new


def rename_classes(contents: Contents, names: Mapping[str, str]) -> None:
    task, answers = contents.settings.rules, contents.answers
    texts = [task.renamed(text, names) for text in answers.labels.names]
    contents.shown = OrderedDict((row, deepcopy(slot)) for row, slot in contents.shown.items())
    contents.last_display = deepcopy(contents.last_display)
    _relabel(contents, answers.records.copy(), answers.history.copy(), texts)
    new, old = contents.answers.records, answers.records
    # A label that was taken for a class which it has now joined was predicted rightly.
    met = (old["label"] != old["predicted"]) & (new["label"] == new["predicted"])
    together = (old["belief"] + old["confidence"]).clip(0, 1)
    new["belief"][met] = new["confidence"][met] = together[met]
    for slot in _slots(contents):
        chances = defaultdict[str, list[float]](list)
        for name in sorted(slot.probabilities):
            chances[names.get(name, name)].append(slot.probabilities[name])
        slot.ClearField("probabilities")
        slot.probabilities.update({name: task.merged_chance(of) for name, of in chances.items()})


def _relabel(
    contents: Contents, records: Array, history: Array, texts: Sequence[str | None]
) -> None:
    """`texts` has the new text of each label. The tables and the slots are changed in place."""
    labels = Names()
    numbers = np.array([*(-1 if text is None else labels.add(text) for text in texts), -1])
    for column in (*_label_columns(records), *_label_columns(history)):
        column[:] = numbers[column]
    known = [0, *(np.maximum.accumulate(numbers) + 1).tolist()]
    for slot in _slots(contents):
        slot.known_classes = known[slot.known_classes]
    annotators = contents.answers.annotators.names
    contents.replace_answers(
        Answers(contents.settings.rules, records, annotators, labels.names, history)
    )


def _label_columns(table: Array) -> list[Array]:
    return [table[name] for name in _LABEL_FIELDS.intersection(table.dtype.names or ())]


def _slots(contents: Contents) -> list[Slot]:
    return [*contents.shown.values(), *contents.last_display.slots]
