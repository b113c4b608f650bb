"""Published corpora whose file names encode the labels. To support another, add it to `LAYOUTS`.

Its reference goes in `publications`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ser_engine.corpora.emotions import standardise_emotion
from ser_engine.corpora.iemocap import DIALOGUE_PATTERN


@dataclass(frozen=True)
class Layout:
    """The file-naming scheme of a published corpus.

    Attributes
    ----------
    name : str
    language : str
        An ISO 639 code, or "" if it depends on the speaker.
    pattern : str
        A regular expression for the end of ``directory/directory/stem``. Its named groups become columns.
    emotions : mapping
        From the lower-case code in a file name to the emotion. Empty if the names hold no emotion.
    get_sex, get_language : callable, optional
        From a speaker's id to their sex or their language.
    format_speaker : callable, optional
        From the named groups to the speaker's id. By default, the group ``speaker`` in upper case.
    """

    name: str
    language: str
    pattern: str
    emotions: Mapping[str, str]
    get_sex: Callable[[str], str] | None = None
    get_language: Callable[[str], str] | None = None
    format_speaker: Callable[[Mapping[str, str]], str] = lambda groups: groups["speaker"].upper()

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        return re.compile(f"(?i)/{self.pattern}$")

    def parse_name(self, name: str) -> dict[str, str] | None:
        """Return the labels in `name`, a path without its suffix; or None if it does not match."""
        if not (match := self._expression.search(name)):
            return None
        groups = {key: value for key, value in match.groupdict().items() if value}
        if (emotion := self.emotions.get(groups["emotion"].lower()) if self.emotions else "") is None:
            return None
        speaker = self.format_speaker(groups)
        getters = {"sex": self.get_sex, "language": self.get_language}
        attributes = {key: get_value(speaker) for key, get_value in getters.items() if get_value}
        return {**groups, "emotion": emotion, "speaker": speaker, **attributes}


def _zip_words(keys: str, values: str) -> dict[str, str]:
    return dict(zip(keys.split(), values.split(), strict=True))


def _map_to_standard_names(names: str) -> dict[str, str]:
    return {name: standardise_emotion(name) for name in names.split()}


def _get_sex_by_initial(speaker: str) -> str:
    return "female" if speaker[0] in "Ff" else "male"


def _get_sex_by_parity(speaker: str) -> str:
    return "male" if int(speaker) % 2 else "female"


_ESD_WOMEN = {1, 2, 3, 7, 9, 15, 16, 17, 18, 19}
_BERLIN_SEXES = _zip_words(
    "03 08 09 10 11 12 13 14 15 16", "male female female male male male female female male female"
)

LAYOUTS = (
    Layout(
        "EMO-DB",
        "de",
        r"(?P<speaker>\d\d)(?P<text>[ab]\d\d)(?P<emotion>[a-z])[a-z]",
        _zip_words("w l e a f t n", "anger boredom disgust fear happiness sadness neutral"),
        lambda speaker: _BERLIN_SEXES.get(speaker, ""),
    ),
    Layout(
        "SAVEE",
        "en",
        r"(?P<speaker>DC|JE|JK|KL)[/_](?P<emotion>[a-z]+)\d\d",
        _zip_words("a d f h n sa su", "anger disgust fear happiness neutral sadness surprise"),
        lambda _speaker: "male",
    ),
    Layout(
        "RAVDESS",
        "en",
        r"0[13]-(?P<vocal_channel>0[12])-(?P<emotion>\d\d)-(?P<intensity>0[12])-(?P<text>\d\d)-\d\d"
        r"-(?P<speaker>\d\d)",
        _zip_words("01 02 03 04 05 06 07 08", "neutral calm happiness sadness anger fear disgust surprise"),
        _get_sex_by_parity,
    ),
    Layout(
        "CREMA-D",
        "en",
        # One file is 1040_ITH_SAD_X.wav.
        r"(?P<speaker>\d{4})_(?P<text>[a-z]{3})_(?P<emotion>[a-z]{3})_(?P<intensity>LO|MD|HI|XX?)",
        _zip_words("ang dis fea hap neu sad", "anger disgust fear happiness neutral sadness"),
    ),
    Layout(
        "TESS",
        "en",
        r"(?P<speaker>OAF?|YAF)_(?P<text>[^_/]+)_(?P<emotion>[a-z]+)",
        _map_to_standard_names("angry disgust fear happy neutral sad") | {"ps": "surprise"},
        lambda _speaker: "female",
        format_speaker=lambda groups: groups["speaker"][:2].upper() + "F",  # One file is OA_bite_neutral.wav.
    ),
    Layout(
        "nEMO",
        "pl",
        r"(?P<speaker>[a-z]{2}\d)_(?P<emotion>[a-z]+)_(?P<text>\d+)",
        _map_to_standard_names("anger fear happiness neutral sadness surprise surprised"),
    ),
    Layout(
        "ESD",
        "",
        r"(?P<emotion>[a-z]+)/(?:(?P<fold>train|evaluation|test)/)?(?P<speaker>00(?:0[1-9]|1\d|20))_00\d{4}",
        _map_to_standard_names("angry anger happy happiness neutral sad sadness surprise"),
        lambda speaker: "female" if int(speaker) in _ESD_WOMEN else "male",
        lambda speaker: "zh" if int(speaker) <= 10 else "en",
    ),
    Layout(
        "EMOVO",
        "it",
        r"(?P<emotion>[a-z]{3})-(?P<speaker>[fm][1-3])-(?P<text>[bdln]\d)",
        _zip_words("rab dis pau gio neu tri sor", "anger disgust fear happiness neutral sadness surprise"),
        _get_sex_by_initial,
        format_speaker=lambda groups: groups["speaker"].lower(),
    ),
    Layout(
        "CaFE",
        "fr",
        r"(?P<speaker>0[1-9]|1[0-2])-(?P<emotion>[a-z])-(?P<intensity>[12])-(?P<text>[1-6])",
        _zip_words("c d p j n t s", "anger disgust fear happiness neutral sadness surprise"),
        _get_sex_by_parity,
    ),
    Layout(
        "JL",
        "en",
        r"(?P<speaker>(?:fe)?male[12])_(?P<emotion>[a-z]+)_(?P<text>\d\d?)[ab]_\d",
        _map_to_standard_names(
            "angry anxious apologetic assertive concerned encouraging excited happy neutral sad"
        ),
        _get_sex_by_initial,
        format_speaker=lambda groups: groups["speaker"].lower(),
    ),
    Layout(
        "SUBESCO",
        "bn",
        # One file is F_02_MONIKA_S_2_SURPRISE_3].wav.
        r"(?P<speaker>[FM]_\d\d)_[a-z]+_S_(?P<text>\d\d?)_(?P<emotion>[a-z]+)_\d\]?",
        _map_to_standard_names("angry disgust fear happy neutral sad surprise"),
        _get_sex_by_initial,
    ),
    Layout(
        "ShEMO",
        "fa",
        r"(?P<speaker>[FM]\d\d)(?P<emotion>[a-z])\d{2,3}",
        _zip_words("a f h n s w", "anger fear happiness neutral sadness surprise"),
        _get_sex_by_initial,
    ),
    Layout(
        "IEMOCAP",
        "en",
        # The letter after the session names who wore the markers; the last letter names who speaks.
        rf"(?=Ses0(?P<fold>\d)){DIALOGUE_PATTERN}_(?P<speaker>[FM])\d{{3}}",
        {},
        lambda speaker: _get_sex_by_initial(speaker[-1]),
        format_speaker=lambda groups: f"Ses0{groups['fold']}{groups['speaker'].upper()}",
    ),
)
# One search rejects the names of most other corpora.
_ANY_LAYOUT = re.compile(
    re.sub(r"\?P<\w+>", "?:", f"(?i)/(?:{'|'.join(layout.pattern for layout in LAYOUTS)})$")
)


def parse_file_name(path: Path) -> tuple[Layout, dict[str, str]] | None:
    """Return the first layout that `path` follows and the labels in its name, or None.

    The labels are ``speaker``, ``emotion`` ("" if the layout's names hold none) and any further columns.
    """
    name = "/".join(["", *path.parts[-3:-1], path.stem])
    if not _ANY_LAYOUT.search(name):
        return None
    return next(((layout, labels) for layout in LAYOUTS if (labels := layout.parse_name(name))), None)
