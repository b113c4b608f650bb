"""Measure the error of the auditory features, and of the resulting labels, against the SciPy reference.

    python -m benchmarks.auditory_error [CORPUS]

The reference features take some minutes, and are then cached. Exits with status 1 if a limit is exceeded.
"""

import inspect
import sys
import zlib
from dataclasses import replace

import numpy as np

from listening_app.workflows.corpora import open_corpus
from ser_engine.evaluation import evaluate
from ser_engine.features import FEATURE_SETS, FeatureSet, extract
from ser_engine.features.auditory import COLUMNS, design, ear_tables, layout
from ser_engine.systems import SYSTEMS
from tests.ser_engine.features import reference_auditory

MAX_ERROR, MIN_LABEL_AGREEMENT = 0.005, 0.98


def hash_reference_source():
    sources = "".join(map(inspect.getsource, [reference_auditory, design, ear_tables, layout]))
    return f"{zlib.crc32(sources.encode()):08x}"


REFERENCE_SET = FeatureSet(
    "reference", reference_auditory.compute_reference_features, COLUMNS, hash_reference_source
)


def main(source="../shared/emodb"):
    corpus = open_corpus(source)
    actual, reference = (
        np.stack(extract(corpus.clips, feature_set))
        for feature_set in (FEATURE_SETS["auditory"], REFERENCE_SET)
    )
    errors = reference_auditory.compute_relative_error(actual, reference)
    standardised_errors = np.abs(actual - reference) / reference.std(axis=0)
    print(f"Error of a clip: median {np.median(errors):.4%}, largest {errors.max():.4%}")
    print(f"Largest error of one value: {standardised_errors.max():.3f} standard deviations of its feature")

    systems = ["auditory-bdt", replace(SYSTEMS["auditory-bdt"], name="reference", features=REFERENCE_SET)]
    meets_limits = errors.max() <= MAX_ERROR
    for protocol in ("speaker-out", "sample-out"):
        first, second = evaluate(corpus, systems, protocol=protocol)
        is_equal = first.judgements["response"] == second.judgements["response"]
        print(
            f"{protocol}: {is_equal.sum()} of {len(is_equal)} labels are the same; "
            f"accuracy {first.accuracy:.1%}, reference {second.accuracy:.1%}"
        )
        meets_limits &= is_equal.mean() >= MIN_LABEL_AGREEMENT
    return not meets_limits


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
