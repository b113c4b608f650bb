"""Make the demo voices: `pip install -e ".[voices]"`, then `python -m stimuli.make_demo_voices`.

Piper speaks each sentence once in each voice, and `emotion_rules` adds the emotions.
"""

import csv
import os
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download

from stimuli import emotion_rules
from stimuli.emotion_rules import RATE, STYLES, Array, Utterance

SEED = 0
OUTPUT_DIRECTORY = Path(__file__).parent / "demo"
VOICES = {
    "en_GB-cori-high": "female",
    "en_US-john-medium": "male",
    "en_US-kristin-medium": "female",
    "en_US-ljspeech-medium": "female",
    "en_US-norman-medium": "male",
}
SENTENCES = [
    "The bus leaves at nine in the morning.",
    "She moved the table to the other room.",
    "They are all in the garden right now.",
    "He will call again on Monday evening.",
    "The window in the kitchen is open.",
    "We took the other road into town.",
]
TARGET_RMS = 0.05  # The same RMS for all, so that the level is no cue.
QUANTISATION_STEP = 16  # Shrinks the FLAC files; the noise is 50 dB below the speech.
MARGIN_SECONDS = 0.06


def make_demo_voices(directory: Path = OUTPUT_DIRECTORY) -> None:
    directory.mkdir(exist_ok=True)
    rows = []
    recordings = emotion_rules.equalise_spectra([synthesise_sentences(voice) for voice in VOICES])
    for voice_index, (voice, sex) in enumerate(VOICES.items()):
        speaker = voice.split("-")[1]
        for (emotion_index, emotion), index in product(enumerate(STYLES), range(len(SENTENCES))):
            rng = np.random.default_rng([SEED, voice_index, emotion_index, index])
            name = f"{speaker}_{emotion}_{index + 1:02}.flac"
            style = emotion_rules.draw_style(emotion, rng)
            samples = emotion_rules.synthesise_emotion(recordings[voice_index][index], style, rng)
            save_clip(samples, directory / name)
            rows.append([name, emotion, speaker, sex, SENTENCES[index], "en", "true"])
    with (directory / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        header = ["path", "emotion", "speaker", "sex", "text", "language", "synthetic"]
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def synthesise_sentences(voice: str) -> list[Utterance]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it on import.
    import onnxruntime
    from piper_tts import PiperVoice

    locale, speaker, quality = voice.split("-")
    model = f"en/{locale}/{speaker}/{quality}/{voice}.onnx"
    onnxruntime.set_seed(SEED)
    paths = [hf_hub_download("rhasspy/piper-voices", name) for name in [model, f"{model}.json"]]
    piper = PiperVoice.load(*paths)
    utterances = []
    for sentence in SENTENCES:
        [chunk] = piper.synthesize(sentence)
        samples = soxr.resample(chunk.audio_float_array.astype(np.float64), chunk.sample_rate, RATE)
        utterances.append(emotion_rules.analyse_speech(trim_silence(samples)))
    return utterances


def trim_silence(samples: Array) -> Array:
    active_indices = np.flatnonzero(np.abs(samples) > 0.02 * np.abs(samples).max())
    margin = round(MARGIN_SECONDS * RATE)
    return np.pad(samples, margin)[active_indices[0] : active_indices[-1] + 2 * margin]


def save_clip(samples: Array, path: Path) -> None:
    samples = samples * min(TARGET_RMS / samples.std(), 0.95 / np.abs(samples).max())
    pcm = (QUANTISATION_STEP * np.rint(samples * 32768 / QUANTISATION_STEP)).astype(np.int16)
    soundfile.write(path, pcm, RATE, compression_level=1)


if __name__ == "__main__":
    make_demo_voices()
