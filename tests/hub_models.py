"""Tiny transformers models with random weights, and plain transformers loops as oracles."""

import math

import numpy as np

from tests.support import import_optional

RATE = 16_000
LABELS = ("ang", "Bored", "disgust", "joy", "other")
_WAV2VEC2_SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "conv_dim": (8,) * 7,
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": 2,
    "initializer_range": 0.5,
}


def save_model(directory, architecture="Wav2Vec2ForSequenceClassification", *, seed=0, **settings):
    """Save a tiny model of the wav2vec2 family with its feature extractor, and return `directory`."""
    transformers = import_optional("transformers")
    import_optional("torch").manual_seed(seed)
    model_class = getattr(transformers, architecture)
    config = model_class.config_class(**_WAV2VEC2_SIZES | {"id2label": dict(enumerate(LABELS))} | settings)
    model_class(config).save_pretrained(directory)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(directory)
    return directory


class PlainLoop:
    """Layer means from transformers' own forward pass, one clip at a time."""

    def __init__(self, name):
        transformers = import_optional("transformers")
        self.extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
        model = transformers.AutoModel.from_pretrained(name)
        self.is_whisper = model.config.model_type == "whisper"
        self.encoder = model.encoder if self.is_whisper else model

    def compute_features(self, waveform):
        """Whisper's input is padded to 30 s, and the mean covers the clip's own steps."""
        states = self._compute_states(self.encoder, waveform)
        step_count = math.ceil(len(waveform) / 320) if self.is_whisper else None
        return np.concatenate([state[0, :step_count].mean(0) for state in states])

    def compute_unpadded_features(self, waveform):
        """Use a Whisper encoder that transformers builds for exactly this clip's length."""
        step_count = math.ceil(len(waveform) / 320)
        config = type(self.encoder.config)(
            **self.encoder.config.to_dict() | {"max_source_positions": step_count}
        )
        weights = self.encoder.state_dict()
        weights["embed_positions.weight"] = weights["embed_positions.weight"][:step_count]
        encoder = type(self.encoder).from_pretrained(None, config=config, state_dict=weights)
        states = self._compute_states(encoder, waveform, max_length=step_count * 320)
        return np.concatenate([state[0].mean(0) for state in states])

    def _compute_states(self, encoder, waveform, **options):
        inputs = self.extractor(waveform, sampling_rate=RATE, return_tensors="pt", **options)
        with import_optional("torch").inference_mode():
            return encoder(**inputs, output_hidden_states=True).hidden_states
