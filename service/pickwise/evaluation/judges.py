"""Which model judges the runs. One judge scores every strategy of a comparison."""

from dataclasses import dataclass
from typing import Any

from pickwise.arrays import Array, Floats
from pickwise.errors import InvalidError, listed
from pickwise.evaluation.classifiers import Estimator
from pickwise.evaluation.recipes import imported
from pickwise.evaluation.tasks.task import SimulatedTask

SERVICE = "service"


@dataclass(frozen=True)
class Judge:
    name: str  # or the caller's estimator as it prints
    estimator: Estimator | None = None  # None for the service's own head
    takes_scaled: bool = False

    @classmethod
    def of(cls, classifier: str | Estimator, task: SimulatedTask) -> Judge:
        """From a name, or from the caller's estimator, given as itself or as `module:name`."""
        found: Any = classifier
        if isinstance(classifier, str):
            if classifier == SERVICE:
                return cls(classifier)
            if classifier == task.fixed_judge[0]:
                return cls(classifier, task.fixed_model(), takes_scaled=True)
            if ":" not in classifier:
                raise InvalidError(
                    f"unknown classifier {classifier!r} for the task {task.name!r}; known:"
                    f" {listed(named_judges(task))}; or a scikit-learn {task.model}, as MODULE:NAME"
                )
            found = imported(classifier)
        try:
            estimator: Estimator = found() if isinstance(found, type) else found
        except TypeError as error:
            raise InvalidError(f"cannot make the {task.model} {classifier}: {error}") from error
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            raise InvalidError(
                f"a {task.model} needs `fit` and `predict`, and {estimator!r} lacks them"
            )
        return cls(" ".join(repr(estimator).split()), estimator)


def named_judges(task: SimulatedTask) -> dict[str, str]:
    """Each in words, by its name."""
    return dict([(SERVICE, f"the service's {task.model}"), task.fixed_judge])


def estimator_predictions(
    task: SimulatedTask, estimator: Estimator, known: Floats, truth: Array, test: Floats, seed: int
) -> Any:
    try:
        return task.estimator_predictions(estimator, known, truth, test, seed)
    except Exception as error:
        raise InvalidError(
            f"the {task.model} failed on {task.counted(truth)}: {type(error).__name__}: {error}"
        ) from error
