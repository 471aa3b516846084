"""The calls that ask what the campaign's own model says."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pickwise_client.arguments import chunks, fill_vectors, matrix, texts
from pickwise_client.campaigns import CampaignCalls
from pickwise_client.errors import refusing, refusing_lazily
from pickwise_client.paging import Paging
from pickwise_client.results import Prediction
from pickwise_client.v1 import predictions_pb2 as pb
from pickwise_client.values import predicted_labels


class PredictionCalls(Paging, CampaignCalls):
    @refusing
    def predict(
        self,
        campaign: str,
        ids: Iterable[str] | None = None,
        *,
        vectors: ArrayLike | None = None,
        by_frequency: bool = True,
    ) -> Prediction:
        """Predicts the labels of any number of stored items or new vectors.

        The probabilities allow for how common each class is. With `by_frequency=False` every class
        counts the same, which finds more of a rare class, with many false alarms.
        """
        if (ids is None) == (vectors is None):
            raise ValueError("give either ids or vectors")
        about, replies = self.get_campaign(campaign), []
        array = None if vectors is None else matrix(vectors)
        names = [""] * len(array) if array is not None else texts(() if ids is None else ids)
        width = len({*about.class_counts, *about.settings.classes})
        for part in chunks(names, width + (32 if array is None else array.shape[1])):
            request = pb.PredictRequest(campaign=campaign, by_frequency=by_frequency)
            if array is None:
                request.ids.extend(names[part])
            else:
                fill_vectors(request.vectors, array[part])
            replies.append(self._call(pb.PredictResponse, request))
        # A class may have been added between two chunks.
        classes = sorted({name for reply in replies for name in reply.classes})
        probabilities, start = np.zeros((len(names), len(classes)), np.float32), 0
        for reply in replies if classes else ():
            block = np.frombuffer(reply.probabilities.packed, "<f4").reshape(-1, len(reply.classes))
            probabilities[start : start + len(block), np.isin(classes, list(reply.classes))] = block
            start += len(block)
        labels = [label for reply in replies for label in predicted_labels(reply)]
        deviations = None
        if about.settings.task == "number":
            deviations = np.concatenate([np.array(reply.deviations) for reply in replies])
        rejected = np.concatenate([np.array(reply.rejected, bool) for reply in replies])
        return Prediction(labels, classes, probabilities, rejected, deviations)

    @refusing_lazily
    def prediction_pages(
        self,
        campaign: str,
        *,
        unlabelled_only: bool = False,
        min_confidence: float = 0.0,
        by_frequency: bool = True,
    ) -> Iterator[pb.ListPredictionsResponse]:
        """For every item, its label or else its prediction. `predicted_labels` reads a page."""
        request = pb.ListPredictionsRequest(
            campaign=campaign,
            unlabelled_only=unlabelled_only,
            min_confidence=min_confidence,
            by_frequency=by_frequency,
            page_size=32_768,
        )
        yield from self._pages(pb.ListPredictionsResponse, request)

    @refusing
    def pseudo_labels(self, campaign: str, min_confidence: float = 0.9) -> dict[str, Any]:
        """Confident predictions for unlabelled items. They are never stored among the labels."""
        pages = self.prediction_pages(campaign, unlabelled_only=True, min_confidence=min_confidence)
        return {
            item: label
            for page in pages
            for item, label in zip(page.ids, predicted_labels(page), strict=True)
        }
