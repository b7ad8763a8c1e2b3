"""Find the code of a user's stage, and pack it for the workers."""

import contextlib
import importlib
import os
import sys
from dataclasses import replace

import cloudpickle

from gfmdask.errors import SettingsError
from gfmdask.stages.own_call import Call
from gfmdask.stages.registry import STAGES
from gfmdask.stages.stage import Stage


def import_stage(reference: str) -> Stage:
    """The stage that MODULE:NAME names. The module may lie in the working folder."""
    module, _, name = reference.rpartition(":")
    if not module:
        if name not in STAGES:
            raise SettingsError(f"--stage {name}: give MODULE:NAME, or one of {', '.join(STAGES)}")
        return STAGES[name]
    folder = os.getcwd()
    if module.endswith(".py"):
        folder, module = os.path.split(os.path.abspath(module.removesuffix(".py")))
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    try:
        found = getattr(importlib.import_module(module), name)
    except Exception as error:
        raise SettingsError(f"--stage {reference}: {type(error).__name__}: {error}") from error
    if not isinstance(found, Stage):
        raise SettingsError(f"--stage {reference}: put @gfmdask.stage(...) above the function")
    return found


def packed(stage: Stage) -> bytes:
    """The stage with the code of its module, so that workers need only what that imports."""
    assert isinstance(stage.compute, Call)
    module = sys.modules.get(stage.compute.function.__module__)
    with contextlib.ExitStack() as stack:
        if module is not None:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps(replace(stage, settings=None))
        except Exception as error:
            raise SettingsError(
                f"{stage.name} cannot be sent to the workers ({error}). Open models and files in "
                "the stage's model=FUNCTION, not at the top of the module."
            ) from None
