from .analysis.gfm.fit import fit_gfm as fit_gfm
from .analysis.gfm.fit import reconstruct as reconstruct
from .analysis.gfm.harmonics import harmonics as harmonics
from .analysis.gfm.partials import partials as partials
from .analysis.gfm.tonality import component_tonality as component_tonality
from .analysis.gfm.tonality import sinusoids as sinusoids
from .analysis.ggd import fit_ggd as fit_ggd
from .analysis.segmenting.own_features import glrt as glrt
from .analysis.segmenting.own_features import segment_features as segment_features
from .analysis.spectra import spectrogram as spectrogram
from .analysis.tracks.stream import tracks as tracks
from .errors import GfmdaskError as GfmdaskError
from .pipeline.remove import remove as remove
from .pipeline.runner import run as run
from .pipeline.verify import verify as verify
from .results.exports.writing import export as export
from .results.plots import plot_frame as plot_frame
from .results.plots import plot_recording as plot_recording
from .results.report import write_report as write_report
from .results.scores.evaluate import evaluate as evaluate
from .results.scores.tune import tune as tune
from .results.view import open as open
from .stages.in_memory import segment as segment
from .stages.own import stage as stage

__version__: str
