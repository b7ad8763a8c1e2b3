"""Public functions show their options, with the defaults that they use."""

import inspect

import numpy as np
import pytest
import xarray as xr

import gfmdask

NOISE = np.random.default_rng(0).normal(size=4000)
CALLS = {
    "spectrogram": (NOISE, 16_000),
    "fit_gfm": (xr.DataArray(NOISE[:100] ** 2, {"frequency": np.arange(100)}),),
    "fit_ggd": (NOISE,),
    "glrt": (NOISE,),
    "segment_features": (NOISE,),
    "segment": (NOISE, 16_000),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_defaults_that_are_shown_are_those_that_are_used(name):
    function = getattr(gfmdask, name)
    call = inspect.signature(function).bind(*CALLS[name])
    call.apply_defaults()
    assert len(call.kwargs) > 3
    assert all(f"`{option}`" in function.__doc__ for option in set(call.kwargs) - {"tier"})
    xr.testing.assert_identical(function(*call.args, **call.kwargs), function(*call.args))


@pytest.mark.parametrize("name", CALLS)
def test_an_unknown_option_is_named(name):
    with pytest.raises(gfmdask.GfmdaskError, match="unknown setting windw"):
        getattr(gfmdask, name)(*CALLS[name], windw=3)
