"""Published files, downloaded once into a cache. Only a whole and verified file ever lands there."""

import errno
import hashlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesbt._runtime.files import cache_directory, replacing
from bayesbt.data.formats import is_web_page, open_file
from bayesbt.data.headers import is_match_header
from bayesbt.data.sheet import Sheet
from bayesbt.errors import InputError

HOSTS = {"github": "https://raw.githubusercontent.com", "football-data": "https://www.football-data.co.uk"}
TIMEOUT_SECONDS = 30.0
# football-data.co.uk answers 300 with a list of similar names.
_NO_SUCH_FILE = (300, 404, 410)


@dataclass(frozen=True)
class RemoteFile:
    """A published file. One without a checksum is a table of matches that its publisher keeps updating."""

    name: str  # its path in the cache
    host: str
    location: str
    credit: str
    terms: str
    sha256: str | None = None
    mismatch: Callable[[Sheet], str | None] | None = None  # says how a table differs from the one asked for

    @property
    def url(self) -> str:
        """Where the file is downloaded from."""
        return f"{HOSTS[self.host]}/{self.location}"


def data_directory() -> Path:
    """Where downloads are kept.

    Returns:
        `BAYESBT_DATA` if it is set, or else the folder `data` in bayesbt's cache.
    """
    return Path(os.environ.get("BAYESBT_DATA") or cache_directory() / "data").expanduser()


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def fetch(file: RemoteFile, refresh: bool = False) -> Path:
    """The file's place in the cache, after a download if it is absent, damaged or to be refreshed."""
    path = data_directory() / file.name
    try:
        if path.is_file() and (checksum(path) == file.sha256 if file.sha256 else not refresh):
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
    except OSError as error:
        raise InputError(
            f"Can't keep {file.name} in {data_directory()}: {error.strerror}. "
            "Point BAYESBT_DATA at a writable folder."
        ) from error
    with replacing(path) as scratch:
        if problem := _download(file, scratch) or _fault(file, scratch):
            raise InputError(
                f"Can't download {file.url}: {problem}. The cache is unchanged. "
                f"Try again later, or save the file yourself as {path}."
            )
    return path


def _download(file: RemoteFile, target: Path) -> str | None:
    """Download the file, or say why that failed."""
    import pooch
    import requests

    def refuse_absent(response: requests.Response, **_: Any) -> None:
        if response.status_code in _NO_SUCH_FILE:
            raise InputError(f"There is no file {file.url}: the server answered {response.status_code}.")

    downloader = pooch.HTTPDownloader(
        progressbar=sys.stderr.isatty(),
        chunk_size=1 << 16,
        timeout=TIMEOUT_SECONDS,
        hooks={"response": refuse_absent},
    )
    try:
        downloader(file.url, str(target), None)
    except requests.HTTPError as error:
        return f"the server answered {str(error).partition(' for url')[0]}"
    except requests.exceptions.ChunkedEncodingError:
        return "the transfer was cut short"
    except requests.RequestException as error:
        if isinstance(error, requests.Timeout) or "timed out" in str(error):
            return f"the server was silent for {TIMEOUT_SECONDS:g} seconds"
        return f"no connection ({type(error).__name__})"
    return None


def _fault(file: RemoteFile, downloaded: Path) -> str | None:
    with downloaded.open("rb") as stream:
        if is_web_page(stream.read(512)):
            return "the server sent a web page instead of the data"
    if file.sha256:
        found = checksum(downloaded)
        return None if found == file.sha256 else f"its checksum is {found}, not the expected {file.sha256}"
    try:
        sheet = open_file(downloaded, is_match_header)
    except InputError:
        sheet = None
    if sheet is None or not is_match_header(sheet.frame.columns.tolist()):
        return "what the server sent is no table of matches"
    if file.mismatch and (mismatch := file.mismatch(sheet)):
        raise InputError(f"There is no file {file.url}: the server sent another, in which {mismatch}.")
    return None
