"""The campaign's answers that came from the project, and the calls that bring them up to date."""

from collections import defaultdict
from collections.abc import Mapping, Set

from pickwise_client.arguments import NoLabel
from pickwise_client.client import Client
from pickwise_client.label_studio.digests import digest
from pickwise_client.label_studio.receipts import Receipt
from pickwise_client.label_studio.standing import Answers, Key, is_label
from pickwise_client.label_studio.tasks import UNKNOWN
from pickwise_client.values import Label, label_value

_BATCH = 5000


class Votes:
    """Sends differences, so a pass that is cut short or repeated does no harm. A person's answer
    outlives its task, and only `withdraw` takes it back.

    Bars and receipts are kept in the campaign, as the skips of annotators of the connector's own.
    """

    def __init__(self, client: Client, campaign: str, prefix: str, final: bool) -> None:
        self._client, self._campaign, self._prefix = client, campaign, prefix
        self._final = final  # people's answers are
        self.withdrawn: set[Key] = set()  # known only once a class has been split
        self.stored: dict[Key, Label | NoLabel] = {}
        self.sent = 0  # calls that changed something
        self.receipts: set[Receipt] = set()
        self._barred: set[str] = set()  # these are not chosen for the project again

    def reload(self, has_splits: bool) -> None:
        stored: dict[Key, Label | NoLabel] = {}
        barred, receipts = set(), set()
        for item in self._client.labelled_items(self._campaign):
            for vote in item.votes:
                if not vote.annotator.startswith(self._prefix):
                    continue
                if not (suffix := vote.annotator.removeprefix(self._prefix)):
                    barred.add(item.id)
                elif suffix.startswith("/"):
                    outcome = vote.answer.WhichOneof("outcome")
                    said = (
                        label_value(vote.answer.label) if outcome == "label" else NoLabel(outcome)
                    )
                    stored[suffix[1:], item.id] = said
                elif receipt := Receipt.read(suffix, item.id):
                    receipts.add(receipt)
        self.stored, self._barred, self.receipts = stored, barred, receipts
        people = f"{self._prefix}/"
        items = self._client.labelled_items(self._campaign, withdrawn=True) if has_splits else ()
        self.withdrawn = {
            (vote.annotator.removeprefix(people), item.id)
            for item in items
            for vote in item.votes
            if vote.annotator.startswith(people)
        }

    def skipped(self) -> set[str]:
        return {item for (_, item), said in self.stored.items() if said is NoLabel.SKIP}

    def add(self, answers: Answers) -> None:
        """A label gives way only to another label."""
        nameless = {item for _, item in self.stored.keys() - answers.keys()}
        self._send(
            {
                (person, item): said
                for (person, item), said in answers.items()
                if (old := self.stored.get((person, item))) != said
                and (is_label(said) or not is_label(old))
                # The answer of a user who has been deleted is already there under their name.
                and not (person == UNKNOWN and item in nameless)
            }
        )

    def withdraw(self, deleted: Set[Receipt], answers: Answers) -> list[Key]:
        """Takes back what the deleted annotations gave, and returns the labels among it."""
        given = {(receipt.person, receipt.item, receipt.is_label) for receipt in deleted}
        gone = {
            (person, item): said
            for (person, item), said in (self.stored.items() if given else ())
            if (digest(person), item, is_label(said)) in given
            and not is_label(answers.get((person, item)))
        }
        self._send(dict.fromkeys(gone, NoLabel.WITHDRAW))
        return sorted(key for key, said in gone.items() if is_label(said))

    def keep_receipts(self, receipts: Set[Receipt]) -> None:
        """The old ones go first: beside the new ones, they would pass for deletions."""
        for receipt in self.receipts - receipts:
            self._submit(receipt.mark, {receipt.item: NoLabel.WITHDRAW})
        for receipt in receipts - self.receipts:
            self._submit(receipt.mark, {receipt.item: NoLabel.SKIP})
        self.receipts = set(receipts)

    def bar(self, items: Set[str]) -> None:
        """Lifts the bar on all others."""
        changes = dict.fromkeys(items - self._barred, NoLabel.SKIP)
        self._submit("", changes | dict.fromkeys(self._barred - items, NoLabel.WITHDRAW))
        self._barred = set(items)

    def _send(self, changes: Answers) -> None:
        by_person: dict[str, dict[str, Label | NoLabel]] = defaultdict(dict)
        for (person, item), said in changes.items():
            by_person[person][item] = said
        for person, theirs in by_person.items():
            self._submit(f"/{person}", theirs, self._final)
        for key, said in changes.items():
            if said is NoLabel.WITHDRAW:
                del self.stored[key]
            else:
                self.stored[key] = said

    def _submit(
        self, suffix: str, answers: Mapping[str, Label | NoLabel], final: bool = False
    ) -> None:
        pairs, annotator = list(answers.items()), self._prefix + suffix
        for start in range(0, len(pairs), _BATCH):
            batch = dict(pairs[start : start + _BATCH])
            self._client.submit_labels(self._campaign, batch, annotator=annotator, final=final)
            self.sent += 1
