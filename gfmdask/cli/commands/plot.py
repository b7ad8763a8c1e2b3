from typing import Any

import click


@click.command()
@click.argument("store")
@click.argument("recording")
@click.argument("out")
@click.option("--start", type=float, metavar="SECONDS", help="[default: 0]")
@click.option("--end", type=float, metavar="SECONDS", help="[default: a minute after the start]")
@click.option(
    "--frame",
    "frame_time",
    type=float,
    metavar="SECONDS",
    help="Add the frame at this time, with its Gaussians.",
)
@click.option("--frame-only", is_flag=True, help="Draw nothing but that frame.")
@click.option(
    "--tiers",
    "--tier",
    multiple=True,
    metavar="LIST",
    help="The GLRT curve is that of the finest of them [default: all].",
)
@click.option("--reference", metavar="PATH", help="Labels to draw too: a file or a folder.")
@click.option(
    "--tracks/--no-tracks", default=True, help="Draw f0, the formants and your own tracks."
)
@click.option("--wideband", is_flag=True, help="Make the spectrogram with a window of 5 ms.")
@click.option("--min-frequency", type=float, metavar="HZ", help="[default: 0]")
@click.option("--max-frequency", type=float, metavar="HZ", help="[default: the spectrogram's top]")
@click.option("--grey", "--gray", "grey", is_flag=True, help="Use no colour, for print.")
@click.option("--overwrite", is_flag=True, help="Replace OUT if it exists.")
def plot(
    store: str,
    recording: str,
    out: str,
    frame_only: bool,
    tiers: tuple[str, ...],
    overwrite: bool,
    **options: Any,
) -> None:
    """Draw RECORDING, an id in STORE, to OUT: a .png, .svg, .pdf or .jpg file.

    It shows the waveform, if the audio is where it was, the spectrogram with f0 and the
    formants, the GLRT curve and the tiers.
    """
    from gfmdask.cli.options import listed
    from gfmdask.results.plots import plot_frame, plot_recording

    if not frame_only:
        plot_recording(store, recording, out, tiers=listed(tiers), overwrite=overwrite, **options)
    elif options["frame_time"] is None:
        raise click.UsageError("--frame-only needs --frame SECONDS")
    else:
        view = {name: options[name] for name in ("min_frequency", "max_frequency", "grey")}
        plot_frame(store, recording, out, time=options["frame_time"], overwrite=overwrite, **view)
