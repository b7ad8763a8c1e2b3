"""Gaussian function mixtures. `frames.fit_frames` is the way in.

lanes, elementary   vectors of 16 floats, and their exp and log
curve, mixture      the data and the model
objective           the mixture's error on the curve, and the moments that solvers step by
parabolas, peaks    least-squares parabolas, and the start that is made of them
descent, search     the default solver: its steps, and its choice of components
paper               Algorithm 1 of Weruaga and Vía, and their EM baseline
"""
