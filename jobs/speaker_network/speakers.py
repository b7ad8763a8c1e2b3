"""The real speakers: LibriSpeech's readers, and the voices in Debian's packages."""

import re
from collections import defaultdict
from pathlib import Path

import torch

from jobs.speaker_network.voices import SHORTEST, spoken_spectra
from jobs.training.sources import VOICES, clips

# For each package, the parts of a path that name its speaker. Other packages hold one speaker.
NAMES = {
    "voices": r"(\d+)-\d+-\d+\.",
    "fillets-ng-data-cs": r"-(m|v|hs|pap)-",
    "fillets-ng-data-nl": r"-(m|v)-",
    "klettres-data": r"klettres/(\w+)/",
    "ktuberling-data": r"sounds/([\w@]+)/",
    "tuxpaint-stamps-default": r"_desc_(\w+)\.",
    "gcin-voice": r"/(\d)\.ogg",
    "hedgewars-data": r"voices/(\w+)/",
}


def real_speakers(cache: Path) -> list[torch.Tensor]:
    """The `spoken_spectra` of each speaker who says enough."""
    said = defaultdict(list)
    for source in VOICES:
        for clip in clips(source, cache):
            if name := re.search(NAMES.get(source.package, "()"), clip.path):
                said[source.package, name[1]].append(spoken_spectra(clip.samples))
    return [spectra for spectra in map(torch.cat, said.values()) if len(spectra) >= SHORTEST]
