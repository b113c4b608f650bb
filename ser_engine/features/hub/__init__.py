"""Models in the format of transformers, from the Hugging Face hub or a directory.

torch and transformers, of the extra "transformers", are imported only when a model is loaded.
"""

from ser_engine.features.hub.classifier import HubClassifier
from ser_engine.features.hub.encoder import HubEncoder
from ser_engine.features.hub.model import HubModel

__all__ = ["HubClassifier", "HubEncoder", "HubModel"]
