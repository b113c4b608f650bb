"""Corpora of emotional speech.

A directory (`directories`, `file_names`, `audformat`) or a manifest (`manifests`) gives a `listing` of
labelled files; `loading` checks their audio and builds a `Corpus`. `berlin` downloads the Berlin corpus.
`own_votes` reads the votes that come with a corpus, and `publications` has the works to cite.
"""

from ser_engine.corpora.corpus import Corpus
from ser_engine.corpora.pooling import pool_corpora

__all__ = ["Corpus", "pool_corpora"]
