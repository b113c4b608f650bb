"""Normalise emotion names and other labels."""

import re
import unicodedata

UNDECIDED = "undecided"  # A listener's "can't decide", so no emotion may have this name.
NO_AGREEMENT = "no_agreement"  # In audformat, a tie among the raters. IEMOCAP writes xxx.
NO_AGREEMENT_LABELS = frozenset({NO_AGREEMENT, "no agreement", "no-agreement", "xxx"})

_STANDARD_NAME_BY_VARIANT = {
    "afraid": "fear",
    "angry": "anger",
    "bored": "boredom",
    "calmness": "calm",
    "disgusted": "disgust",
    "fearful": "fear",
    "happy": "happiness",
    "neutrality": "neutral",
    "sad": "sadness",
    "surprised": "surprise",
}
STANDARD_NAMES = frozenset(_STANDARD_NAME_BY_VARIANT.values())


def normalise_emotion_name(label: str) -> str:
    """Return `label` in lower case and NFKC, with whitespace collapsed."""
    text = unicodedata.normalize("NFKC", label).replace("İ", "i")  # `lower` would add a combining dot.
    return " ".join(text.lower().split())


def standardise_emotion(label: str) -> str:
    """Return the standard name of `label`: ``Angry`` is ``anger``. Other emotions are only normalised.

    Near synonyms, such as joy and happiness, stay distinct: some corpora have both.
    """
    name = normalise_emotion_name(label)
    return _STANDARD_NAME_BY_VARIANT.get(name, name)


def normalise_label(label: str) -> str:
    """Return a comparison key: `label` without case, accents, outer punctuation and leading zeros."""
    if number := re.fullmatch(r"(\d+)([.,]0+)?", label):
        return number[1].lstrip("0") or "0"
    text = unicodedata.normalize("NFKD", label).upper()  # Upper case equates ı with i, and ß with ss.
    return re.sub("[\u0300-\u036f]", "", text).strip(".,;*\0")
