"""`earbench benchmark` on CREMA-D: its time and memory, and `listener-model` on real and shuffled votes.

python -m benchmarks.listener_model CREMA-D
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import analysis
from benchmarks.measuring import measure_peak_megabytes, use_empty_cache
from listening_app.workflows.corpora import open_corpus
from listening_app.workflows.votes import load_votes
from ser_engine.evaluation import evaluate
from tests.support import run_earbench


def time_command(source, output_directory):
    systems = ["--system", "auditory-bdt", "--system", "whisper"]
    arguments = ["benchmark", source, *systems, "--out", output_directory, "--jobs", 2]
    with use_empty_cache():
        for cache_state in ("empty", "filled"):
            start = time.perf_counter()
            peak = measure_peak_megabytes(lambda: run_earbench(*arguments), children_only=True)
            print(f"benchmark, {cache_state} cache: {time.perf_counter() - start:.0f} s, {peak:,.0f} MB")


def shuffle_within_emotion(votes, clips):
    rng = np.random.default_rng(0)
    clips = clips[clips["clip"].isin(votes["clip"])]
    permuted = clips.groupby("emotion")["clip"].transform(lambda ids: rng.permutation(ids))
    return votes.assign(clip=votes["clip"].map(dict(zip(clips["clip"], permuted, strict=True))))


def score_listener_model(corpus, votes):
    [result] = evaluate(corpus, ["listener-model"], protocol="speaker-kfold", votes=votes)
    listeners = votes.merge(result.judgements[["clip", "truth", "speaker"]])
    table = analysis.likeness([listeners, result.judgements.assign(rater="model", kind="system")])
    row = table.query("rater == 'model' and statistic == 'vote_correlation'").iloc[0]
    return f"{row['estimate']:.3f} [{row['ci_low']:.3f}, {row['ci_high']:.3f}]"


def main(source):
    with tempfile.TemporaryDirectory() as directory:
        time_command(source, Path(directory))
    corpus = open_corpus(source)
    votes = load_votes(None, corpus)
    shuffled = shuffle_within_emotion(votes, corpus.clips)
    scores = {
        "real votes": score_listener_model(corpus, votes),
        "votes shuffled within emotion": score_listener_model(corpus, shuffled),
    }
    print(pd.Series(scores, name="vote_correlation").to_string())


if __name__ == "__main__":
    main(sys.argv[1])
