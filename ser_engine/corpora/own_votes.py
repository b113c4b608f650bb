"""The listeners' votes that are published with a corpus."""

from pathlib import Path

import pandas as pd

from ser_engine.corpora import audformat, crema_d
from ser_engine.corpora.corpus import Corpus


def read_own_votes(corpus: Corpus) -> tuple[Path, pd.DataFrame] | None:
    """Read the votes in the audformat databases and the clones of CREMA-D that `corpus` comes from.

    Parameters
    ----------
    corpus : Corpus

    Returns
    -------
    source : Path
        The first file that has votes, for messages.
    votes : DataFrame
        ``clip``, ``response`` and ``count``, without zero counts. The result is None if there are no votes.
    """
    clip_ids = dict(corpus.clips[["path", "clip"]].to_numpy())
    tables = {path: crema_d.read_votes(path) for path in crema_d.find_vote_tables(corpus)}
    for path in corpus.databases:
        votes = audformat.read_votes(path)
        votes.insert(0, "clip", votes.pop("path").map(clip_ids))
        if len(votes := votes.dropna()):
            tables[path] = crema_d.drop_faulty_votes(votes)
    if not tables:
        return None
    votes = pd.concat(tables.values()).drop_duplicates(["clip", "response"])  # Pooled copies repeat them.
    return next(iter(tables)), votes.reset_index(drop=True)
