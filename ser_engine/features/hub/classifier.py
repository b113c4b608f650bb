"""Probabilities from any transformers audio-classification model."""

from numpy.typing import ArrayLike

from ser_engine.errors import EngineError
from ser_engine.features.hub.model import HubModel


class HubClassifier(HubModel):
    """A function from a clip to the softmax of a model's logits, as in transformers' pipeline."""

    is_classifier = True

    def __call__(self, samples: ArrayLike, rate: float) -> dict[str, float]:
        """Map mono `samples` at `rate` Hz to the probability of each label of the model."""
        network, labels = self.load_network(), self.list_labels()
        with network.open_module() as module:
            logits = module(**network.extract_inputs(self.resample(samples, rate))).logits
            values = logits[0].cpu().double().softmax(-1).tolist()
        probabilities = dict.fromkeys(labels, 0.0)
        for label, value in zip(labels, values, strict=True):
            probabilities[label] += value
        return probabilities

    def list_labels(self) -> list[str]:
        """Return each logit's label. Raise `EngineError` unless the model chooses one of several labels."""
        config = self.load_network().config
        if config.problem_type not in (None, "single_label_classification") or config.num_labels < 2:
            raise EngineError(
                f"{self.model} has problem_type={config.problem_type} and {config.num_labels} outputs; "
                "expected single_label_classification with at least two. Call it from a function of "
                "(samples, rate) that returns one label."
            )
        return [str(config.id2label[index]) for index in range(config.num_labels)]
