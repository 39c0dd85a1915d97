"""A path or standard input as blocks of whole lines, whatever its packing and line ends."""

from __future__ import annotations

import codecs
import io
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, cast

import numpy as np

from pebls.errors import InputError, SettingError
from pebls.formats import limits

BLOCK_SIZE = 2**20
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_UNREADABLE = {
    b"BZh91AY": "is packed with bzip2; unpack it, or pipe it in with bzcat",
    b"\xfd7zXZ": "is packed with xz; unpack it, or pipe it in with xzcat",
    b"\x28\xb5\x2f\xfd": "is packed with zstd; unpack it, or pipe it in with zstdcat",
    b"\xd0\xcf\x11\xe0": "is an old or password-protected workbook; save it as xlsx or CSV",
    b"SQLite format 3": "is a database; export the table as CSV",
    b"%PDF-": "is a PDF; save the table as CSV",
    b"PAR1\x15": "is a Parquet file; save the table as CSV",
}


@dataclass
class Source:
    """An open input. `path` is None for standard input and pipes, which have no telling name."""

    name: str
    path: Path | None
    start: bytes
    rest: IO[bytes]
    encoding: str | None = None

    @property
    def plain_path(self) -> Path | None:
        """The path without `.gz`."""
        packed = self.path is not None and self.path.suffix.lower() == ".gz"
        return self.path.with_suffix("") if self.path and packed else self.path

    def blocks(self) -> Iterator[str]:
        """The text in pieces that end with a line feed, accents composed."""
        pending: list[str] = []
        line = 1
        for text in self.decoded():
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise InputError(f"{self.name}:{line}: holds a NUL byte; save it as plain text")
            end = text.rfind("\n") + 1
            length = sum(map(len, pending)) + (text.find("\n") if end else len(text))
            if length > limits.MAX_LINE_LENGTH:
                raise InputError(
                    f"{self.name}:{line}: the line is longer than the limit of "
                    f"{limits.MAX_LINE_LENGTH:,} characters; wrap or split it"
                )
            if end:
                block = "".join([*pending, text[:end]])
                pending = []
                line += count_lines(text)
                yield _tidied(block)
            if end < len(text):
                pending.append(text[end:])
        if pending:
            yield _tidied("".join([*pending, "\n"]))

    def _chunks(self) -> Iterator[bytes]:
        chunks = chain([self.start], iter(lambda: self.rest.read(BLOCK_SIZE), b""))
        # Finishing the line keeps a character whole for the library that names the encoding.
        return (chunk + self.rest.readline(BLOCK_SIZE) for chunk in chunks)

    def decoded(self) -> Iterator[str]:
        line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        decoder = None
        try:
            for chunk in self._chunks():
                if decoder is None and (self.encoding or not chunk.isascii() or b"\0" in chunk):
                    self.encoding = self.encoding or _encoding_of(chunk)
                    decoder = codecs.getincrementaldecoder(self.encoding)()
                yield line_ends.decode(decoder.decode(chunk) if decoder else chunk.decode())
            yield line_ends.decode(decoder.decode(b"", True) if decoder else "", True)
        except UnicodeError:
            raise InputError(
                f"{self.name}: is not text in {self.encoding}; name its encoding with --encoding"
            ) from None


def count_lines(text: str) -> int:
    """As `text.count("\\n")`, and several times as quick."""
    return int(np.count_nonzero(np.frombuffer(text.encode(errors="replace"), np.uint8) == 10))


def _encoding_of(chunk: bytes) -> str:
    import chardet

    found = chardet.detect(chunk, max_bytes=len(chunk), include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"


def _tidied(block: str) -> str:
    """Joined files hold byte-order marks in the middle; macOS stores accents apart."""
    return block if block.isascii() else unicodedata.normalize("NFC", block.replace("\ufeff", ""))


@contextmanager
def open_source(path: str | Path, encoding: str | None = None) -> Iterator[Source]:
    name = "standard input" if str(path) == "-" else str(path)
    _check_encoding(encoding)
    try:
        with ExitStack() as stack:
            file = None if str(path) == "-" else Path(path)
            stream = sys.stdin.buffer if file is None else stack.enter_context(file.open("rb"))
            regular = file is not None and file.is_file() and file.parent != Path("/dev")
            source = Source(name, file if regular else None, stream.read(BLOCK_SIZE), stream)
            if source.start.startswith(b"\x1f\x8b"):
                source.rest = _inflating(name, rewound(source, stack))
                source.start = source.rest.read(BLOCK_SIZE)
            for magic, problem in _UNREADABLE.items():
                if source.start.startswith(magic):
                    raise InputError(f"{name}: {problem}")
            source.encoding = encoding
            yield source
    except FileNotFoundError:
        raise InputError(f"{name}: no such file; check the path") from None
    except IsADirectoryError:
        raise InputError(f"{name}: is a folder; name the files in it") from None
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror or error}") from None


def _check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(encoding or "utf-8")
    except LookupError:
        raise SettingError(f"--encoding {encoding}: not known; try utf-8 or cp1252") from None


def rewound(source: Source, stack: ExitStack) -> IO[bytes]:
    """The source's bytes from the start, as a stream that can seek."""
    if source.path is not None:
        source.rest.seek(0)
        return source.rest
    import shutil
    import tempfile

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    copy.write(source.start)
    shutil.copyfileobj(source.rest, copy)
    copy.seek(0)
    return copy


def check_inflation(name: str, packed: int, inflated: int, allowance: int) -> None:
    if inflated > max(allowance, limits.MAX_INFLATION * packed):
        raise InputError(
            f"{name}: inflates to over {inflated // 2**20:,} MiB, past the limit of "
            f"{limits.MAX_INFLATION} times its size; if it is sound, give it as plain text"
        )


def _inflating(name: str, packed: IO[bytes]) -> IO[bytes]:
    """Inflate once for nothing, so that a huge or damaged file is refused before it is parsed."""
    import gzip
    import zlib

    size = packed.seek(0, io.SEEK_END)
    packed.seek(0)
    stream = gzip.GzipFile(fileobj=packed, mode="rb")
    try:
        lines, allowance = 0, limits.GZIP_ALLOWANCE
        while chunk := stream.read(BLOCK_SIZE):
            line_ends = chunk.count(b"\n") or chunk.count(b"\r")
            lines += line_ends
            # The allowance is for repetitive tables, whose lines are neither endless nor countless.
            if lines > limits.GZIP_ALLOWANCE_LINES or (len(chunk) == BLOCK_SIZE and not line_ends):
                allowance = 0
            check_inflation(name, size, stream.tell(), allowance)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{name}: the gzip file is damaged or cut short; fetch it again") from None
    stream.seek(0)
    return cast("IO[bytes]", stream)
