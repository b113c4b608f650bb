"""The proper name and the reference of each corpus in `file_names.LAYOUTS`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ser_engine.corpora.file_names import parse_file_name


@dataclass(frozen=True)
class Publication:
    """The work to cite for a published corpus.

    Attributes
    ----------
    name : str
        The corpus's usual short name, which is that of its `Layout`.
    author_list : str
        In BibTeX's form: ``Last, First and Last, First``.
    year : int
    title, venue : str
        Of the cited work.
    entry_type : {"article", "inproceedings", "misc"}
    """

    name: str
    author_list: str
    year: int
    title: str
    venue: str
    entry_type: str = "inproceedings"

    @property
    def authors(self) -> str:
        """The authors as they are cited in a sentence, such as ``Cao et al.``."""
        names = [author.partition(",")[0] for author in self.author_list.split(" and ")]
        return f"{names[0]} et al." if len(names) > 2 else " and ".join(names)

    @property
    def key(self) -> str:
        """The key of `bibtex`, such as ``cao2014``."""
        return "".join(filter(str.isalpha, self.author_list.partition(",")[0].lower())) + str(self.year)

    @property
    def citation(self) -> str:
        """The reference as plain text."""
        return f"{self.author_list.replace(' and ', '; ')} ({self.year}). {self.title}. {self.venue}."

    @property
    def bibtex(self) -> str:
        """The reference as a BibTeX entry. Double braces keep the title's capitals."""
        venue_field = {"article": "journal", "inproceedings": "booktitle", "misc": "howpublished"}
        fields = {
            "author": self.author_list,
            "title": f"{{{self.title}}}",
            venue_field[self.entry_type]: self.venue,
            "year": self.year,
        }
        lines = ",\n".join(f"  {name} = {{{value}}}" for name, value in fields.items())
        return f"@{self.entry_type}{{{self.key},\n{lines}\n}}"


PUBLICATIONS = (
    Publication(
        "EMO-DB",
        "Burkhardt, F. and Paeschke, A. and Rolfes, M. and Sendlmeier, W. and Weiss, B.",
        2005,
        "A database of German emotional speech",
        "Interspeech",
    ),
    Publication(
        "SAVEE",
        "Haq, S. and Jackson, P. J. B.",
        2009,
        "Speaker-dependent audio-visual emotion recognition",
        "International Conference on Auditory-Visual Speech Processing",
    ),
    Publication(
        "RAVDESS",
        "Livingstone, S. R. and Russo, F. A.",
        2018,
        "The Ryerson Audio-Visual Database of Emotional Speech and Song (RAVDESS): A dynamic, multimodal "
        "set of facial and vocal expressions in North American English",
        "PLOS ONE",
        "article",
    ),
    Publication(
        "CREMA-D",
        "Cao, H. and Cooper, D. G. and Keutmann, M. K. and Gur, R. C. and Nenkova, A. and Verma, R.",
        2014,
        "CREMA-D: Crowd-sourced Emotional Multimodal Actors Dataset",
        "IEEE Transactions on Affective Computing",
        "article",
    ),
    Publication(
        "TESS",
        "Pichora-Fuller, M. K. and Dupuis, K.",
        2020,
        "Toronto emotional speech set (TESS)",
        "Borealis, doi:10.5683/SP2/E8H2MF",
        "misc",
    ),
    Publication("nEMO", "Christop, I.", 2024, "nEMO: Dataset of Emotional Speech in Polish", "LREC-COLING"),
    Publication(
        "ESD",
        "Zhou, K. and Sisman, B. and Liu, R. and Li, H.",
        2021,
        "Seen and unseen emotional style transfer for voice conversion with a new emotional speech dataset",
        "ICASSP",
    ),
    Publication(
        "EMOVO",
        "Costantini, G. and Iaderola, I. and Paoloni, A. and Todisco, M.",
        2014,
        "EMOVO corpus: an Italian emotional speech database",
        "LREC",
    ),
    Publication(
        "CaFE",
        "Gournay, P. and Lahaie, O. and Lefebvre, R.",
        2018,
        "A Canadian French emotional speech dataset",
        "ACM Multimedia Systems",
    ),
    Publication(
        "JL",
        "James, J. and Tian, L. and Watson, C.",
        2018,
        "An open source emotional speech corpus for human robot interaction applications",
        "Interspeech",
    ),
    Publication(
        "SUBESCO",
        "Sultana, S. and Rahman, M. S. and Selim, M. R. and Iqbal, M. Z.",
        2021,
        "SUST Bangla Emotional Speech Corpus (SUBESCO): An audio-only emotional speech corpus for Bangla",
        "PLOS ONE",
        "article",
    ),
    Publication(
        "ShEMO",
        "Mohamad Nezami, O. and Jamshid Lou, P. and Karami, M.",
        2019,
        "ShEMO: a large-scale validated database for Persian speech emotion detection",
        "Language Resources and Evaluation",
        "article",
    ),
    Publication(
        "IEMOCAP",
        "Busso, C. and Bulut, M. and Lee, C.-C. and Kazemzadeh, A. and Mower, E. and Kim, S. and "
        "Chang, J. N. and Lee, S. and Narayanan, S. S.",
        2008,
        "IEMOCAP: Interactive emotional dyadic motion capture database",
        "Language Resources and Evaluation",
        "article",
    ),
)


def identify_publications(clip_ids: Iterable[str], emotions: Iterable[str]) -> list[Publication]:
    """Recognise published corpora by their clips' names, without opening a file.

    Parameters
    ----------
    clip_ids, emotions : iterable of str
        Each clip's id and true emotion, as in the columns ``clip`` and ``truth`` of any judgements.

    Returns
    -------
    list of Publication
        One for each corpus that the clips come from. Empty unless every clip is named as in one of them.
    """
    names = set()
    for clip_id, emotion in set(zip(clip_ids, emotions, strict=True)):
        # ESD's names count only inside an emotion's directory.
        if not (match := parse_file_name(Path(f"{emotion}/{clip_id}"))):
            return []
        names.add(match[0].name)
    return [publication for publication in PUBLICATIONS if publication.name in names]
