"""Gaussian function mixtures. `frames.fit_frames` is the way in.

elementary, memory          exp and log on vectors of 16 floats, and rows to keep them in
curve, mixture, options     the data, the model and the settings
objective, moments, exact   the model measured against the data
parabolas, pieces, peaks    where a fit begins
strong, starts              the peaks that get a component first, and other starts
descent                     the default solver's steps
moves, search, strategies   its choice of components
paper                       Algorithm 1 of Weruaga and Vía, and their EM baseline
solve, frames               one frame, and many
"""
