"""The stage `tracks`: pitch, formants, voice quality and spectral moments."""

from gfmdask.analysis.schema import Frames
from gfmdask.analysis.tracks import block
from gfmdask.analysis.tracks.stream import TrackStream
from gfmdask.settings.tracks import TrackSettings
from gfmdask.stages.stage import AUDIO, Stage

TRACKS = Stage(
    name="tracks",
    version=1,
    reads=(AUDIO,),
    settings=TrackSettings,
    by_recording={key: key for key in TrackSettings.model_fields},
    frames=Frames("tracks", block.TRACKS),
    stream=lambda rate, settings, _: TrackStream(rate, settings),
    switch="tracks",
    core_seconds=1.5,
)
