"""Finding, creating and checking the campaign's project."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from pickwise_client.client import Client
from pickwise_client.label_studio import messages
from pickwise_client.label_studio.api import Json, Studio, StudioError
from pickwise_client.label_studio.controls import KINDS
from pickwise_client.label_studio.digests import digest
from pickwise_client.label_studio.form import Form, read_config
from pickwise_client.label_studio.history import NEVER, ClassHistory, dates_in, keyed_changes
from pickwise_client.label_studio.layout import blank_config, with_classes
from pickwise_client.label_studio.renaming import changed_config, changes_away, last_saved
from pickwise_client.label_studio.results import MAY_BE_EMPTY
from pickwise_client.label_studio.standing import has_budget
from pickwise_client.label_studio.tasks import ID_FIELD, VOTES_FIELD
from pickwise_client.v1.campaigns_pb2 import Campaign

_MADE = "Items chosen by Pickwise"
_FOR_REVIEW = "Disputed and doubtful items, whose answers here are final, found by Pickwise"
_ATTACHED = "Attached to Pickwise"
_SKIP_ENDS_TASK = "IGNORE_SKIPPED"
_TITLE_LENGTH = 50
_ITEMS_SAMPLED = 1000


@dataclass(frozen=True)
class Project:
    id: int
    form: Form
    # The annotator under which the project holds leases, and the start of its people's names. Ids
    # repeat between installations, and one project must never withdraw the labels of another.
    name: str
    allows_empty: bool  # annotators can submit an item that has no tag or region
    history: ClassHistory


class Projects:
    """A project's description says which campaign it belongs to."""

    def __init__(
        self,
        studio: Studio,
        client: Client,
        campaign: Campaign,
        report: Callable[[str], None],
        review: bool,
    ) -> None:
        self._studio, self._client, self._campaign, self._report = studio, client, campaign, report
        self._review, self._purpose = review, _FOR_REVIEW if review else _MADE
        self._title = f"Pickwise{' review' * review}: {campaign.name}"[:_TITLE_LENGTH].strip()
        whose = f"for the campaign {campaign.name!r} on the pool {campaign.pool!r}."
        self._made, self._attached = f"{self._purpose} {whose}", f"{_ATTACHED} {whose}"
        self._task = campaign.settings.task or "class"
        self._attributes = _attributes(client, campaign.pool)

    def open(self, chosen: int | None, control: str | None) -> Project:
        """The chosen project, or else the one that the campaign had before, or else a new one."""
        if chosen and self._studio.named_project not in (None, chosen):
            raise StudioError(
                f"the address names project {self._studio.named_project}, and not {chosen}"
            )
        number = chosen or self._studio.named_project or self._find() or self._create(control)
        found = self._studio.project(number)
        if not self._is_made(found) and (self._review or _is_for_review(found)):
            raise StudioError(messages.other_purpose(number, self._review))
        form = self._form(found, self._campaign)
        if control and control not in (tags := form.controls.values()):
            raise StudioError(messages.other_control(number, tags, control))
        if not (self._is_made(found) or self._is_attached(found)):
            found = self._attach(found, form)
        return self._suited(found, self._campaign)

    def load(self, number: int, campaign: Campaign) -> Project:
        return self._suited(self._studio.project(number), campaign)

    def _suited(self, found: Json, campaign: Campaign) -> Project:
        number, form = found["id"], self._form(found, campaign)
        changes = self._following(found, form, campaign)
        if self._is_made(found):
            changes |= self._changes(found | changes, campaign)
        if changes:
            before, found = form.classes, self._studio.update_project(number, **changes)
            form = self._form(found, campaign)
            if form.classes != before:
                self._report(messages.new_choices(before, form.classes))
        allows_empty = found["enable_empty_annotation"] and not form.is_required
        history = ClassHistory.of(campaign, dates_in(found["label_config"]))
        return Project(number, form, _name(found), allows_empty, history)

    def _form(self, project: Json, campaign: Campaign) -> Form:
        # Without a list of classes all regions count, whichever of them have been drawn so far.
        seen = () if self._task == "regions" else campaign.class_counts
        number, classes = project["id"], set(campaign.settings.classes or seen)
        dates = dates_in(project["label_config"])
        for key, change in keyed_changes(campaign).items() if classes else ():
            if key not in dates:  # the config still has the names from before
                classes |= {change.split, *change.names}
        try:
            form = read_config(project["label_config"], self._task, classes)
        except StudioError as error:
            raise StudioError(f"project {number} cannot be used: {error}") from None
        lacking = sorted(form.needed - self._attributes - {ID_FIELD, VOTES_FIELD})
        if lacking or form.kind not in self._attributes:
            raise StudioError(
                f"project {number} shows each item's {(lacking or [form.kind])[0]!r}, and the items"
                f" of pool {campaign.pool!r} have no such attribute: import them with that column,"
                " or take it out of the labelling config"
            )
        return form

    def _following(self, project: Json, form: Form, campaign: Campaign) -> Json:
        """What any project needs after its campaign's classes are renamed, merged or split."""
        config, changes = project["label_config"], keyed_changes(campaign)
        dates = dates_in(config)
        if not (new := [key for key in changes if key not in dates]):
            return {}
        dates |= dict.fromkeys(new, last_saved(self._studio, project["id"]))
        return {"label_config": changed_config(config, form, [changes[key] for key in new], dates)}

    def _joining(self, config: str, form: Form) -> str:
        """For a project that is new to the campaign: a name that is still a class means that."""
        if not (keys := keyed_changes(self._campaign)):
            return config
        changes = changes_away(self._campaign)
        return changed_config(config, form, changes, dict.fromkeys(keys, NEVER))

    def _classes(self, campaign: Campaign) -> Sequence[str]:
        """A reviewer can do with the classes that have labels."""
        return campaign.settings.classes or sorted(campaign.class_counts if self._review else ())

    def _changes(self, project: Json, campaign: Campaign) -> Json:
        """What a project that the connector made needs, to follow its campaign."""
        changes, config, classes = {}, project["label_config"], self._classes(campaign)
        if classes and (note := _note(classes)) not in config:
            used = self._studio.used_classes(project["id"])
            changes["label_config"] = with_classes(config, self._task, classes, note, used)
        # Otherwise the next person is handed a skipped task, which keeps its place in the budget.
        if has_budget(campaign.settings) and project["skip_queue"] != _SKIP_ENDS_TASK:
            changes["skip_queue"] = _SKIP_ENDS_TASK
        return changes

    def _is_made(self, project: Json) -> bool:
        """Either the title or the description may have been edited since."""
        said = project["description"] or ""
        return self._made in said or (project["title"] == self._title and self._purpose not in said)

    def _is_attached(self, project: Json) -> bool:
        return self._attached in (project["description"] or "")

    def _find(self) -> int | None:
        projects = sorted(self._studio.projects(), key=lambda project: project["id"])
        made = [project["id"] for project in projects if self._is_made(project)][:1]
        if self._review:
            return next(iter(made), None)
        projects = [project for project in projects if not _is_for_review(project)]
        attached = [project["id"] for project in projects if self._is_attached(project)]
        if not made and not attached:  # a description may have been rewritten
            names = self._labellers()
            attached = [project["id"] for project in projects if _name(project) in names]
        name, numbers = self._campaign.name, messages.numbers(attached)
        if not made and len(attached) > 1:
            raise StudioError(f"campaign {name!r} has the projects {numbers}: name one (--project)")
        if made and attached:
            self._report(f"Using the campaign's own project. For {numbers}, give --project.")
        return next(iter(made + attached), None)

    def _labellers(self) -> set[str]:
        """The names of the projects that have answered in the campaign."""
        items = self._client.labelled_items(self._campaign.name)
        return {vote.annotator.partition("/")[0] for item in items for vote in item.votes}

    def _create(self, control: str | None) -> int:
        name, settings, task = self._campaign.name, self._campaign.settings, self._task
        if not (classes := self._classes(self._campaign)) and task != "number":
            raise StudioError(
                f"campaign {name!r} has no list of classes to make a project from: give it one, or"
                " name an existing project"
            )
        kinds = [kind for kind in KINDS if kind in self._attributes]
        config = blank_config(task, kinds, control, self._review)
        if classes:
            config = with_classes(config, task, classes, _note(classes))
        form = read_config(config, task, classes)
        # Submit would stay off until Enter is pressed in the field, which is required anyway.
        is_typed = "TextArea" in form.controls.values()
        created = self._studio.create_project(
            title=self._title,
            description=self._made,
            label_config=self._joining(config, form),
            sampling="Sequential sampling",
            maximum_annotations=1 if self._review else settings.labels_per_item,
            enable_empty_annotation=task in MAY_BE_EMPTY or is_typed,
        )
        return int(created["id"])

    def _attach(self, found: Json, form: Form) -> Json:
        name, classes = self._campaign.name, self._campaign.settings.classes
        known = {*classes, *ClassHistory.of(self._campaign, {}).successors}
        unknown = [choice for choice in form.classes if classes and choice not in known]
        is_new = _name(found) not in self._labellers()
        if unknown and is_new:  # it may be the wrong project
            raise StudioError(
                f"project {found['id']} offers {unknown[0]!r}, which is not one of the classes of"
                f" campaign {name!r}. {messages.adding(name, unknown)}"
            )
        changes = {"description": f"{found['description'] or ''}\n{self._attached}".strip()}
        config = found["label_config"]
        if is_new and not dates_in(config) and (joined := self._joining(config, form)) != config:
            changes["label_config"] = joined
        return self._studio.update_project(found["id"], **changes)


def _is_for_review(project: Json) -> bool:
    said = project["description"] or ""
    return _FOR_REVIEW in said or (project["title"] or "").startswith("Pickwise review: ")


def _note(classes: Sequence[str]) -> str:
    """Tells a change of the campaign's classes from somebody's edit of the choices."""
    version = digest(repr(sorted(classes)))
    return f"the choices are rewritten when the campaign's classes change ({version})"


def _name(project: Json) -> str:
    birth = digest(f"{project['id']} {project['created_at']}")
    return f"label-studio-{birth[:6]}"


def _attributes(client: Client, pool: str) -> set[str]:
    ids = list(islice(client.item_ids(pool), _ITEMS_SAMPLED))
    if not ids:
        raise StudioError(f"pool {pool!r} is empty: import its items first")
    attributes = set(client.get_items(pool, ids).attributes)
    if attributes.isdisjoint(KINDS):
        raise StudioError(
            f"the items of pool {pool!r} have nothing to show: they need an attribute named 'image'"
            " (a path or a URL) or 'text'"
        )
    return attributes
