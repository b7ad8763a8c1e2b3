"""The columns of `recordings` that say which file, channel and part a recording is."""

from collections.abc import Iterator

from gfmdask.analysis.schema import Variable
from gfmdask.io.audio.surveying import sample_at
from gfmdask.io.names import split_id
from gfmdask.io.store.plan import Recording
from gfmdask.io.store.plan_column import PlanColumn, count_variable, text_variable
from gfmdask.settings.audio import AudioSettings


def source_columns(settings: AudioSettings) -> Iterator[PlanColumn]:
    def source_id(recording: Recording) -> str:
        # Older stores say only by the id that a recording is one of the channels.
        return recording.entry.source_id or (
            split_id(recording.id)[0] if is_split(recording) else recording.id
        )

    def is_split(recording: Recording) -> bool:
        return settings.channels == "split" and recording.survey is not None

    def channels(recording: Recording) -> list[int]:
        if ids := recording.entry.channel_ids:
            return [id_ + 1 for id_ in ids]
        if is_split(recording):
            return [split_id(recording.id)[1] or 1]
        return list(range(1, recording.survey.channels + 1)) if recording.survey else []

    def channel(recording: Recording) -> int:
        numbers = channels(recording)
        if isinstance(settings.channels, int):
            return numbers[settings.channels - 1] if settings.channels <= len(numbers) else 0
        is_one = len(numbers) == 1 and (recording.entry.is_channel or is_split(recording))
        return numbers[0] if is_one else 0

    def offset(recording: Recording) -> float:
        seconds, survey = recording.entry.offset or 0.0, recording.survey
        return sample_at(seconds, survey.rate) / survey.rate if survey else seconds

    yield PlanColumn(text_variable("source_id", "The corpus's id for its whole file"), source_id)
    meaning = "The source's channel that was analysed, from 1; 0 for all of source_channels"
    yield PlanColumn(count_variable("source_channel", meaning), channel)
    yield PlanColumn(
        text_variable(
            "source_channels", "The source's channels that it has, from 1, parted by commas"
        ),
        lambda each: ",".join(map(str, channels(each))),
    )
    meaning = "Where in the file its time 0 lies"
    yield PlanColumn(Variable("source_offset", ("recording",), "float64", "s", meaning), offset)
