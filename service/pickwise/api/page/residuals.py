"""The chart of how far each label lies from its prediction."""

import math
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from pickwise.api.page.label_text import estimate_text, label_text
from pickwise.arrays import Array, Bools
from pickwise.evaluation import charts
from pickwise.evaluation.charts import Axis, framing
from pickwise.models.regressor import INTERVAL
from pickwise_client.v1.diagnosis_pb2 import Residual

_STYLES = {True: "c0", False: "c1"}  # by whether a label is within its interval
_LONGEST_TICK = 1e5


def within_interval(residuals: Sequence[Residual]) -> Bools:
    return np.array([abs(r.label - r.predicted) <= INTERVAL * r.deviation for r in residuals])


def residual_chart(residuals: Sequence[Residual]) -> Markup:
    labels, predicted = np.array([(r.label, r.predicted) for r in residuals]).T
    x, x_label = _with_short_ticks(predicted, "Prediction")
    y, y_label = _with_short_ticks(np.append(labels - predicted, 0), "Label \u2212 prediction")
    across, up = Axis.over(x, 0, 100), Axis.over(y, 100, 0)
    *heights, zero = up(y)
    dot = Markup('<circle class="{}" cx="{:.2f}%" cy="{:.2f}%" r="3"><title>{}</title></circle>')
    styles = [_STYLES[within] for within in within_interval(residuals).tolist()]
    dots = map(dot.format, styles, across(x), heights, map(_title, residuals), strict=True)
    chart = Markup(
        '<svg class="chart axes" role="img" aria-label="Residuals against predictions">{0}'
        '<line class="line dashed other" x2="100%" y1="{1:.2f}%" y2="{1:.2f}%"/>'
        '<g class="marks">{2}</g></svg>'
    )
    frame = framing(across, up, x_label, y_label, charts.number)
    key = ("within its 90% interval", _STYLES[True]), ("outside it", _STYLES[False])
    return chart.format(frame, zero, Markup().join(dots)) + charts.legend(key)


def _title(residual: Residual) -> str:
    predicted = estimate_text(residual.predicted, residual.deviation)
    return f"Label {label_text(residual.label)}, predicted {predicted}"


def _with_short_ticks(values: Array, name: str) -> tuple[Array, str]:
    """Shifts and scales the values until their ticks differ and fit, and says so in their name."""
    span, size = float(np.ptp(values)), float(np.abs(values).max())
    has_whole_ticks = span >= 6 and size < _LONGEST_TICK
    if 0 < span < size / 15 and not has_whole_ticks:
        base = round(float(values.min()), -math.ceil(math.log10(span)))
        sign = "+" if base < 0 else "\u2212"
        values, name = values - base, f"{name} {sign} {label_text(abs(base))}"
        size = float(np.abs(values).max())
    if size and not 0.01 <= size < _LONGEST_TICK:
        unit = 1000.0 ** math.floor(math.log10(size) / 3)
        values, name = values / unit, f"{name}, in units of {label_text(unit)}"
    return values, name
