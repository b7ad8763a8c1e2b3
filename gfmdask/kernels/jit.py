"""The one way that a kernel is compiled: serial, without the GIL, and cached on disk."""

import functools
import hashlib
import inspect
import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from filelock import FileLock
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from gfmdask.errors import GfmdaskError

Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS = Path(__file__).parent
# All of fastmath but the flags that assume away NaN and infinity.
VECTOR_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(*, vector: bool = False, inline: bool = False) -> Callable[[Function], Function]:
    """Compile a function. `vector` lets sums be reordered, which SIMD loops need."""

    def compile_lazily(function: Function) -> Function:
        folder = cache_folder(Path(inspect.getfile(function)).parent)
        # numba reads its cache folder from a global, once, as it wraps the function.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher = numba.njit(
                cache=True,
                nogil=True,
                error_model="numpy",
                fastmath=VECTOR_MATH if vector else False,
                forceinline=inline,
            )(function)
        finally:
            numba.config.CACHE_DIR = theirs
        dispatcher.compile = functools.partial(_compile_alone, dispatcher.compile, folder)
        return cast(Function, dispatcher)

    return compile_lazily


def _compile_alone(load_or_compile: Callable[[Any], Any], folder: Path, signature: Any) -> Any:
    """One process compiles a kernel; the others wait, and then find it in the cache."""
    with (
        global_compiler_lock,
        FileLock(folder / "lock", is_singleton=True),
        event.install_listener("numba:compile", _Announcer()),
    ):
        return load_or_compile(signature)


class _Announcer(event.Listener):
    """Explains the wait, once. numba sends no event for what it loads from the cache."""

    announced = False

    def on_start(self, _: event.Event) -> None:
        if not _Announcer.announced:
            _Announcer.announced = True
            logging.getLogger("gfmdask").warning(
                "Compiling gfmdask's kernels. This takes a minute or so, once per install."
            )

    def on_end(self, _: event.Event) -> None:
        pass


@functools.cache
def cache_folder(package: Path) -> Path:
    """A folder named for all the source that the kernels of `package` may call.

    numba alone would miss an edit to a kernel that is called from another file.
    """
    sources = sorted({*KERNELS.glob("*.py"), *package.glob("*.py")})
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    return cache_root() / digest.hexdigest()[:16]


@functools.cache
def cache_root() -> Path:
    """The user's cache, so that a read-only install works; failing that, a private folder."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir()) / "gfmdask"
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        root = Path(tempfile.gettempdir()) / f"gfmdask-{os.getuid()}"
        root.mkdir(mode=0o700, exist_ok=True)
        if root.lstat().st_uid != os.getuid():  # Its owner could put any code in it.
            raise GfmdaskError("set NUMBA_CACHE_DIR to a folder that you can write to") from None
    return root
