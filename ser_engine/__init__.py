"""Corpora, audio, features, classifiers and protocols for speech emotion recognition.

A system (`systems`) pairs `features` with one of the `classifiers`. `evaluation` runs it on one of the
`corpora` under a protocol; `models` trains it once and saves it.
"""

import os

# onnxruntime starts its telemetry on import, which a user's system may trigger too. Workers inherit this.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
