"""What a fit holds. This is apart from the fit, which takes a second to import."""

from gfmdask.analysis.schema import Variable

SLOTS = ("frame", "component")
GFM_VARIABLES = (
    Variable("weight", SLOTS, "float32", "1", "Height of the Gaussian, as power", bits=9),
    Variable(
        "center", SLOTS, "float32", "Hz", "Its centre; rising, with NaN in unused slots", bits=18
    ),
    Variable("precision", SLOTS, "float32", "Hz-2", "η in exp(-η (f - center)²)", bits=13),
    Variable("n_components", ("frame",), "int16", "1", "Slots in use; -1 where there is no data"),
    Variable("error_db", ("frame",), "float32", "dB", "RMS of 10 log10(power / fit)", bits=12),
    Variable("tonality", ("frame",), "float32", "1", "From 0 for noise to 1 for tones", bits=9),
    Variable("converged", ("frame",), "bool", "1", "Whether the objective had stopped changing"),
)
