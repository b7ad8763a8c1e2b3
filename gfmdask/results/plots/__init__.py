"""Pictures of a recording and of one frame's fit."""

from gfmdask.results.plots.figures import plot_frame, plot_recording

__all__ = ["plot_frame", "plot_recording"]
