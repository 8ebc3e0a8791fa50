"""Compressed files and zip archives, opened within a limit on their size."""

import importlib
import io
import re
import zipfile

from bugs.errors import BugsError
from bugs.formats.damage import reading

MAX_UNPACKED = 400_000_000  # bytes
COMPRESSIONS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh[1-9]1AY&SY", "lzma": rb"\xfd7zXZ\x00"}


def unpack(name: str, content: bytes) -> bytes:
    """The content, decompressed if it is compressed."""
    for module, magic in COMPRESSIONS.items():
        if re.match(magic, content):
            unpacked = io.BytesIO()
            with reading(name, "a compressed file"), importlib.import_module(module).open(io.BytesIO(content)) as file:
                while piece := file.read(1 << 20):
                    unpacked.write(piece)
                    _check_size(name, unpacked.tell())
            return unpacked.getvalue()
    return content


def archive_members(name: str, content: bytes) -> list[str]:
    with reading(name, "a zip archive"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_size(name, sum(member.file_size for member in archive.infolist()))
        return archive.namelist()


def _check_size(name: str, size: int) -> None:
    if size > MAX_UNPACKED:
        message = f"{name} unpacks to more than {MAX_UNPACKED // 10**6} MB"
        raise BugsError(message, hint="save only the variables that the model uses, or load it in Python")
