"""Plan, run, resume and finalise, on a Dask cluster."""
