"""Label Studio's controls, each with the results that its editor saves."""

import uuid
from collections import Counter
from dataclasses import dataclass

from support.pools import begin, blobs

CLASSES = ["car", "bus", "van"]
_PLACES = {
    "RectangleLabels": {"x": 10, "y": 20, "width": 30, "height": 5, "rotation": 0},
    "PolygonLabels": {"points": [[10, 10], [50, 10], [30, 60]], "closed": True},
    "BrushLabels": {"format": "rle", "rle": [0, 0, 64, 0, 57, 27, 255, 255, 255, 0]},
    "Labels": {"start": 0, "end": 5, "text": "about"},
}


@dataclass(frozen=True)
class Control:
    tag: str
    task: str
    kind: str
    labels: tuple  # three different ones, of which the last is the nearest to nothing

    def __str__(self):
        return self.tag

    def begin(self, client, count=12, **settings):
        """Starts the campaign "c"."""
        data = blobs((count,))
        classes = [] if self.task == "number" else CLASSES
        attributes = {self.kind: list(map(self.content, data.ids))}
        begin(
            client, data, attributes=attributes, task=self.task, **{"classes": classes} | settings
        )

    def content(self, item):
        return f"about {item}" if self.kind == "text" else f"http://127.0.0.1/{item}.png"

    def xml(self, name, classes=CLASSES, traits=""):
        option = {"tags": "Choice", "regions": "Label"}.get(self.task)
        options = "".join(f'<{option} value="{one}"/>' for one in classes if option)
        traits += ' choice="multiple"' if self.task == "tags" else ""
        return f'<{self.tag} name="{name}" toName="{self.kind}" {traits}>{options}</{self.tag}>'

    def config(self, *controls):
        """Of a project that the connector did not make."""
        shown = f'<{self.kind.title()} name="{self.kind}" value="$shown"/>'
        return f"<View>{shown}{''.join(controls or [self.xml('theirs')])}</View>"

    def result(self, label, name="label"):
        key = self.tag.lower()
        if self.task == "regions":
            values = [_PLACES[self.tag] | {key: [one]} for one in Counter(label).elements()]
        elif self.tag == "TextArea":
            values = [] if label is None else [{"text": [str(label)]}]
        else:
            values = [] if label in (None, []) else [{key: label}]
        fields = {"from_name": name, "to_name": self.kind, "type": key}
        return [fields | {"id": uuid.uuid4().hex[:10], "value": value} for value in values]


_COUNTS = {"car": 2, "bus": 1}, {"van": 1}, {}
TAGS = Control("Choices", "tags", "text", (["bus", "car"], ["van"], []))
NUMBER = Control("Number", "number", "text", (-2.5, 1e6, 0))
TYPED = Control("TextArea", "number", "text", NUMBER.labels)
RATING = Control("Rating", "number", "image", (5, 3, 1))
BOXES = Control("RectangleLabels", "regions", "image", _COUNTS)
POLYGONS = Control("PolygonLabels", "regions", "image", _COUNTS)
MASKS = Control("BrushLabels", "regions", "image", _COUNTS)
SPANS = Control("Labels", "regions", "text", _COUNTS)
ALL = TAGS, NUMBER, RATING, BOXES, POLYGONS, MASKS, SPANS
