"""The calls that send the output of the platform's own models."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pickwise_client.arguments import CHUNK_BYTES, chunks, fill_vectors, matrix, texts
from pickwise_client.connection import Connection, fresh_id
from pickwise_client.errors import PickwiseError, refusing
from pickwise_client.v1 import predictions_pb2 as pb
from pickwise_client.values import LabelValue, fill_label

_LABEL_WIDTH = 64  # a label is given the room of so many numbers in a message


class OutputCalls(Connection):
    @refusing
    def submit_predictions(
        self,
        campaign: str,
        ids: Iterable[str] = (),
        *,
        classes: Iterable[str] = (),
        probabilities: ArrayLike | None = None,
        scores: ArrayLike | None = None,
        labels: Iterable[LabelValue] | None = None,
        deviations: ArrayLike | None = None,
        model: str = "",
        clear: bool = False,
    ) -> None:
        """Sends one model's probabilities, decision scores or bare labels, for terms to use.

        Numbers are sent as `labels`, with their `deviations` if the model knows them. `clear` first
        forgets what the model sent before.
        """
        names, columns = texts(ids), texts(classes, "classes")
        if isinstance(labels, str):
            raise PickwiseError("labels must be a list, not one string")
        bare = [] if labels is None else list(labels)
        if labels is not None and len(bare) != len(names):
            raise ValueError(f"there are {len(bare)} labels for {len(names)} ids")
        spread = np.empty(0) if deviations is None else _one_each(deviations, names, "deviations")
        if np.ndim(scores) == 1:  # type: ignore[arg-type]
            scores = np.asarray(scores)[:, None]
        forms = {"probabilities": probabilities, "scores": scores}
        arrays = {
            form: matrix(values, names, form)
            for form, values in forms.items()
            if values is not None
        }
        as_classes = [label for label in bare if isinstance(label, str)]
        for part in chunks(names, max(len(columns), _LABEL_WIDTH * bool(bare))):
            request = pb.SubmitPredictionsRequest(
                campaign=campaign,
                model=model,
                ids=names[part],
                classes=columns,
                deviations=spread[part].tolist(),
                clear=clear and not part.start,
                request_id=fresh_id(),
            )
            if len(as_classes) == len(bare):
                request.labels.extend(as_classes[part])
            else:
                for item, label in zip(names[part], bare[part], strict=True):
                    fill_label(request.values.add(), label, item)
            for form, values in arrays.items():
                fill_vectors(getattr(request, form), values[part])
            self._call(pb.SubmitPredictionsResponse, request)

    @refusing
    def submit_regions(
        self,
        campaign: str,
        regions: Mapping[str, Iterable[tuple[str, float]]],
        *,
        clear: bool = False,
    ) -> None:
        """Sends the class and the confidence of each region that a model predicts, by item.

        An item in which it finds nothing has an empty list. `clear` first forgets earlier regions.
        """
        request, size = pb.SubmitRegionsRequest(campaign=campaign, clear=clear), 0
        for item, found in dict(regions).items():
            if size > CHUNK_BYTES:
                self._send_regions(request)
                request, size = pb.SubmitRegionsRequest(campaign=campaign), 0
            message = request.items.add(id=item)
            try:
                for name, confidence in found:
                    message.regions.add(class_name=name, confidence=float(confidence))
            except (TypeError, ValueError) as error:
                raise PickwiseError(
                    f"the regions of id {item[:200]!r} must be pairs of a class and a confidence"
                ) from error
            size += message.ByteSize()
        self._send_regions(request)

    @refusing
    def submit_scores(
        self, campaign: str, ids: Iterable[str] = (), scores: ArrayLike = (), *, clear: bool = False
    ) -> None:
        """Sends the platform's own usefulness of each item. Higher is more useful.

        `clear` first forgets earlier scores.
        """
        names = texts(ids)
        values = _one_each(scores, names, "scores")
        for part in chunks(names, 2):
            request = pb.SubmitScoresRequest(
                campaign=campaign,
                ids=names[part],
                scores=values[part].tolist(),
                clear=clear and not part.start,
                request_id=fresh_id(),
            )
            self._call(pb.SubmitScoresResponse, request)

    def _send_regions(self, request: pb.SubmitRegionsRequest) -> None:
        request.request_id = fresh_id()
        self._call(pb.SubmitRegionsResponse, request)


def _one_each(numbers: ArrayLike, ids: list[str], what: str) -> NDArray[np.float64]:
    values = np.asarray(numbers, "f8")
    if values.shape != (len(ids),):
        raise PickwiseError(
            f"{what} must be one number for each of the {len(ids)} ids, not of shape {values.shape}"
        )
    return values
