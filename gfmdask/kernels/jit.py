"""The one way that a kernel is compiled: serial, without the GIL, and cached on disk."""

import contextlib
import functools
import gc
import hashlib
import inspect
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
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
        return cast(Function, _Kernel(function, vector, inline))

    return compile_lazily


class _Kernel:
    """Other kernels call a bare form of it, with no wrapper for Python and no cache of its own.

    Most kernels are never called from Python, so that spares a third of the compiling.
    """

    def __init__(self, function: Callable[..., Any], vector: bool, inline: bool) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._jit = functools.partial(
            numba.njit,
            nogil=True,
            error_model="numpy",
            fastmath=VECTOR_MATH if vector else False,
            forceinline=inline,
            no_cfunc_wrapper=True,
        )

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._for_python(*arguments, **options)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        """numba asks this of any object that it meets in a kernel."""
        self._bare = self._jit(no_cpython_wrapper=True)(self._function)
        return numba.typeof(self._bare)

    @functools.cached_property
    def _for_python(self) -> Callable[..., Any]:
        folder = cache_folder(Path(inspect.getfile(self._function)).parent)
        with global_compiler_lock:  # numba reads its cache folder from a global, as it wraps.
            theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            try:
                dispatcher = self._jit(cache=True)(self._function)
            finally:
                numba.config.CACHE_DIR = theirs
        dispatcher.compile = functools.partial(_compile_alone, dispatcher.compile, folder)
        return dispatcher


def _compile_alone(load_or_compile: Callable[[Any], Any], folder: Path, signature: Any) -> Any:
    """One process of a machine compiles a kernel; the others wait, and find it in the cache.

    The lock is the machine's own, as the cache may be in a home folder that cannot hold locks.
    """
    with (
        global_compiler_lock,
        FileLock(_private_folder() / f"{_digest(folder)}.lock", is_singleton=True),
        event.install_listener("numba:compile", _Announcer()),
        _no_collecting(),
    ):
        return load_or_compile(signature)


def _digest(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]


@contextlib.contextmanager
def _no_collecting() -> Iterator[None]:
    """Compiling makes millions of objects that stay, which Python would keep looking through."""
    with contextlib.ExitStack() as stack:
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        yield


class _Announcer(event.Listener):
    """Explains the wait, once. numba sends no event for what it loads from the cache."""

    announced = False

    def on_start(self, _: event.Event) -> None:
        if not _Announcer.announced:
            _Announcer.announced = True
            logging.getLogger("gfmdask").warning(
                "Compiling gfmdask's kernels. This takes about half a minute, once per install."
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
        return _private_folder()
    return root


def _private_folder() -> Path:
    folder = Path(tempfile.gettempdir()) / f"gfmdask-{os.getuid() if os.name == 'posix' else 0}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if os.name == "posix" and folder.lstat().st_uid != os.getuid():  # It could hold any code.
        raise GfmdaskError(f"{folder} is another user's; set TMPDIR to a folder of your own")
    return folder
