"""Which stages a store is to hold, given those that it has and what a run asks for."""

from collections.abc import Collection, Mapping

from gfmdask.analysis.schema import Schema
from gfmdask.errors import SettingsError
from gfmdask.pipeline.planning.request import Request
from gfmdask.stages.features import FEATURES
from gfmdask.stages.registry import STAGES
from gfmdask.stages.stage import stages_read


def chosen_stages(
    known: Mapping[str, Schema], held: Collection[str], begun: Collection[str], request: Request
) -> list[str]:
    """Each comes after those that it reads. Of the `held` stages, those `begun` have results."""
    is_new = not held
    wanted = [name for name in known if _is_wanted(known[name], name, held, begun, request)]
    chosen = _with_inputs(wanted, known, request)
    # Any other stage comes with a new store, if the tiers that it reads do.
    for name, stage in STAGES.items() if is_new else ():
        tiers = (each for each in stages_read(known[name]) if known[each].tier)
        if not (stage.switch or stage.tier) and all(each in chosen for each in tiers):
            chosen = _with_inputs([*chosen, name], known, request)
    if "spectrogram" in chosen and request.outputs.spectrogram is False:
        raise SettingsError("a stage reads the spectrogram, and this run is to keep none")
    built_in = [name for name in STAGES if name in chosen and known[name].origin == "built-in"]
    return list(dict.fromkeys([*built_in, *chosen]))


def _is_wanted(
    schema: Schema, name: str, held: Collection[str], begun: Collection[str], request: Request
) -> bool:
    """Whether a stage is wanted for its own sake, and not only because another reads it."""
    outputs, stage = request.outputs, STAGES.get(name) if schema.origin == "built-in" else None
    if name in request.stages or stage is None:
        return name in request.stages or name in held
    if name in ("spectrogram", "gfm") and outputs.spectrogram is False:
        return False
    if stage.switch == FEATURES:
        return name in begun
    if stage.switch and (given := getattr(outputs, stage.switch)) is not None:
        return given or name in begun
    if stage.switch:  # These come with the spectrogram.
        gets_one = (outputs.gfm or not held) if outputs.spectrogram is None else outputs.spectrogram
        return name in held or (gets_one and "spectrogram" not in held)
    if stage.tier and outputs.tiers is not None:
        return name in outputs.tiers or name in begun
    return name in held or (not held and bool(stage.tier))


def _with_inputs(names: list[str], known: Mapping[str, Schema], request: Request) -> list[str]:
    found: dict[str, None] = {}

    def add(name: str, readers: tuple[str, ...]) -> None:
        if name in readers:
            raise SettingsError(f"these stages read one another: {', '.join(readers)}")
        has_code = name in request.stages or (known[name].origin == "built-in" and name in STAGES)
        for each in stages_read(known[name]) if has_code else ():
            if each not in known:
                raise SettingsError(
                    f"{name} asks for {each!r}, which is no variable, tier or stage of this store. "
                    "Give the parameter a default to make it a setting."
                )
            add(each, (*readers, name))
        found[name] = None

    for name in names:
        add(name, ())
    return list(found)
