"""The `gfmdask` command: finds its subcommands and turns errors into messages."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
from typing import Any

import click

from gfmdask import __version__
from gfmdask.cli import commands
from gfmdask.errors import GfmdaskError, SettingsError


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SettingsError as error:
            raise click.UsageError(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` leaves.
        except (GfmdaskError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except (MemoryError, ImportError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and "can't start new thread" not in str(error):
                raise
            raise click.ClickException(
                f"{type(error).__name__}: {error}. There may be too little memory (see "
                "`ulimit -v`), or the installation may be broken."
            ) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="gfmdask")
def main() -> None:
    """Turn a folder of audio into one Zarr store of spectrograms, mixtures and segments.

    Exit status: 0 done, 1 error, 2 wrong usage, 3 done but some recordings failed.
    """
    # Collecting garbage among the libraries' objects would take much of a short command.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its code page may lack a letter of an id.
        sys.stdout.reconfigure(errors="backslashreplace")


for module in pkgutil.iter_modules(commands.__path__):
    loaded = importlib.import_module(f"{commands.__name__}.{module.name}")
    main.add_command(getattr(loaded, module.name))
