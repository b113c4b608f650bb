"""Helpers that modify a corpus and evaluate one system on it."""

from dataclasses import replace

from ser_engine.evaluation import evaluate


def assign_columns(corpus, /, **columns):
    return replace(corpus, clips=corpus.clips.assign(**columns))


def filter_clips(corpus, query):
    return replace(corpus, clips=corpus.clips.query(query).reset_index(drop=True))


def evaluate_system(corpus, system, **options):
    [result] = evaluate(corpus, [system], **{"jobs": 1} | options)
    return result


def get_responses(result):
    return dict(zip(result.judgements["clip"], result.judgements["response"], strict=True))
