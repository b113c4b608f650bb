"""Listening conditions: pure functions from a clip to a stimulus, and their specification as text."""

from ser_engine.conditions.filters import apply_highpass, apply_lowpass
from ser_engine.conditions.noise import add_noise, generate_noise
from ser_engine.conditions.parsing import CLEAN, Condition, parse_conditions
from ser_engine.conditions.rendering import Renderer, prepare_conditions
from ser_engine.conditions.reverb import add_reverb, generate_impulse_response
from ser_engine.conditions.timing import apply_gate, find_speech_onset, reverse_samples
from ser_engine.conditions.vocoder import apply_vocoder, compute_band_edges

__all__ = [
    "CLEAN",
    "Condition",
    "Renderer",
    "add_noise",
    "add_reverb",
    "apply_gate",
    "apply_highpass",
    "apply_lowpass",
    "apply_vocoder",
    "compute_band_edges",
    "find_speech_onset",
    "generate_impulse_response",
    "generate_noise",
    "parse_conditions",
    "prepare_conditions",
    "reverse_samples",
]
