"""Tell URLs from local paths, and keep credentials out of both."""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote_to_bytes

import fsspec

from gfmdask.errors import GfmdaskError, InputError

Location = str | os.PathLike[str]

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_STRAY_BYTE = re.compile(r"[\udc80-\udcff]")
_HALF_CHARACTER = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")  # JSON can spell these.
_CREDENTIALS = re.compile(
    r"""
      (?<=://) [^/:@\s]* : (?!\d+(/|$)) [^@\s]* @     # user:password@, but not host:port/
    | (?<=://) (?<!abfs://) (?<!abfss://) (?<!az://) (?<!sftp://) (?<!ssh://) [^/:@\s]+ @
    | [?&] [\w-]* (sig|signature|token|key|key_?id|secret|credentials?|password|auth) = [^&\s]*
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_url(location: str) -> bool:
    return _SCHEME.match(location) is not None


def absolute(location: Location) -> str:
    """The absolute local path, or the URL, with no closing slash.

    Its folders are parted by slashes on Windows too. It means just itself:
    `*`, `~` and `::` are ordinary characters.

    >>> absolute("file:///audio/[1]/"), absolute("s3://bucket/audio/")
    ('/audio/[1]', 's3://bucket/audio')
    """
    text = os.fsdecode(location)
    if without_credentials(text) != text:
        raise InputError(
            "a URL holds credentials, which would end up in the store and in logs. Take them out "
            "and pass them by environment: AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for s3://, "
            "or FSSPEC_<PROTOCOL>_<OPTION> for any protocol"
        )
    if not text or "\0" in text:
        raise InputError(f"{text!r} is not a path")
    scheme = _SCHEME.match(text)
    if scheme is None:
        return _absolute_path(text)
    protocol, rest = scheme[1].lower(), text[scheme.end() :]
    if protocol == "file":  # fsspec's users write it plainly, and Path.as_uri escapes it.
        return _absolute_path(
            rest if os.path.lexists(rest) else os.fsdecode(unquote_to_bytes(rest))
        )
    return f"{protocol}://{rest.rstrip('/')}"


def _absolute_path(path: str) -> str:
    if sys.getfilesystemencoding() in ("ascii", "utf-8"):  # Names are UTF-8 in the C locale too.
        path = os.fsdecode(_utf8(path))
    # After a symbolic link, ".." is not the folder that the text suggests.
    before, parent, after = path.rpartition("../")
    if parent and (not before or before.endswith("/")):
        path = os.path.join(os.path.realpath(before + parent), after.lstrip("/"))
    return os.path.abspath(path).replace(os.path.sep, "/")


def locate(location: Location) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system that holds a path or URL, and the path within it.

    >>> locate("memory://corpus/a.wav")[1]
    '/corpus/a.wav'
    """
    url = absolute(location)
    if not is_url(url):
        return fsspec.filesystem("file"), url
    protocol = url.partition("://")[0]
    try:
        kind = fsspec.get_filesystem_class(protocol)
    except (ImportError, ValueError) as error:
        hint = ". It comes with the extra gfmdask[s3]" if protocol == "s3" else ""
        raise InputError(f"{protocol}:// cannot be read: {error}{hint}") from None
    # Not fsspec.url_to_fs, which takes "::" in a name for a chain of file systems.
    options = kind._get_kwargs_from_urls(url)
    if protocol in ("http", "https"):
        from gfmdask.io.web import patient_session  # Slow to import.

        options["get_client"] = patient_session
    return kind(**options), kind._strip_protocol(url)


@contextmanager
def remote_errors() -> Iterator[None]:
    """Around calls to a file system: storage clients raise kinds of their own, made OSError."""
    try:
        yield
    except FileNotFoundError as error:
        raise _true_cause(error) from None
    except (OSError, MemoryError, GfmdaskError):
        raise
    except Exception as error:
        raise OSError(without_credentials(f"{type(error).__name__}: {error}")) from None


def _true_cause(error: FileNotFoundError) -> OSError:
    """fsspec calls a file missing whatever went wrong with a web server."""
    cause = error.__cause__
    status = getattr(cause, "status", None)
    if not type(cause).__module__.startswith("aiohttp") or status in (404, 410):
        return error
    if status in (401, 403):
        return PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    return OSError(f"the server answers {status}" if status else without_credentials(str(cause)))


def without_credentials(text: str) -> str:
    """The text, less any password, token or signature in a URL.

    >>> without_credentials("https://me:secret@example.org/a.wav")
    'https://example.org/a.wav'
    """
    return _CREDENTIALS.sub("", text) if "://" in text else text


def printable(path: str) -> str:
    r"""A path as valid text: bytes of its name that are not UTF-8 become escapes.

    >>> print(printable("caf\udce9.wav"))
    caf\xe9.wav
    """
    return _utf8(path).decode(errors="backslashreplace")


def storable(path: str) -> str:
    r"""An absolute path as valid text that still leads to the file.

    >>> storable("/café.wav"), storable("/caf\udce9.wav")
    ('/café.wav', 'file:///caf%E9.wav')
    """
    return Path(path).as_uri() if _STRAY_BYTE.search(path) and not is_url(path) else printable(path)


def _utf8(text: str) -> bytes:
    return _HALF_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", text).encode(errors="surrogateescape")
