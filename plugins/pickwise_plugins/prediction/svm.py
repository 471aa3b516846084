import numpy as np

from pickwise.terms import Context, Family, Floats, Items, Need, Scale, Term

MOST_LABELS = 2000
MOST_PLANES = 32


class SvmMargin(Term):
    """Closeness to the platform's hyperplanes, or else to a linear SVM's (equation 4)."""

    name = "svm-margin"
    family = Family.PREDICTION
    needs = (Need.PREDICTIONS,)
    scale = Scale.LOG
    c: float = 10.0

    def __post_init__(self) -> None:
        if self.c <= 0:
            raise ValueError("c must be above 0")

    def score(self, items: Items, context: Context) -> Floats:
        sent = items.hyperplane_distance
        if not np.isnan(sent).any() or np.count_nonzero(context.class_counts) < 2:
            return -np.nan_to_num(sent, nan=1)  # 1 is the edge of an SVM's margin
        slopes, intercepts = context.memo(self, lambda: self._fit(context))
        own = np.abs(items.project(slopes) + intercepts).min(axis=1)
        return -np.where(np.isnan(sent), own, sent)

    def score_ceiling(self, context: Context) -> float:
        return 0

    def _fit(self, context: Context) -> tuple[Floats, Floats]:
        from sklearn.svm import LinearSVC  # slow to import, and seldom needed

        labels, vectors = context.labelled.classes, context.labelled_items.vectors
        present, firsts = np.unique(labels, return_index=True)
        used = np.union1d(firsts, np.arange(len(labels))[-MOST_LABELS:])
        # Each class against the rest. Two classes share one hyperplane, and very many take turns.
        turn = context.generator().permutation(present)[: 1 if len(present) == 2 else MOST_PLANES]
        labels, vectors = labels[used], vectors[used].astype("f8")
        model = LinearSVC(C=self.c, class_weight="balanced", dual=False, tol=1e-2)
        planes = np.array(
            [np.append(model.fit(vectors, labels == one).coef_, model.intercept_) for one in turn],
            "f4",
        )
        return planes[:, :-1], planes[:, -1]
