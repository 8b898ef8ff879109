"""What to say of an error, and of a library that fails on a user's file."""

import struct
import traceback
import zipfile
import zlib

_BAD_CONTENT = (EOFError, SyntaxError, struct.error, zipfile.BadZipFile, zlib.error)
# Decoders' own classes of error are about the data. They are not imported here, since that takes time.
_DECODERS = ("tifffile", "imagecodecs", "rasterio", "av")
# Pillow, libheif and NumPy also refuse data with plain errors, which only their words tell from faults of their own.
_REFUSALS = ("Invalid input", "EOF", "not enough image data", "greater than file size")


def error_line(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines())


def _blames_the_file(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno is None  # Pillow's and GDAL's. The system's own, such as a failing disk, have a number.
    if isinstance(error, ValueError) and any(words in str(error) for words in _REFUSALS):
        return True
    is_from_decoder = type(error).__module__.partition(".")[0] in _DECODERS
    return isinstance(error, _BAD_CONTENT) or (is_from_decoder and not isinstance(error, ImportError))


def why_unreadable(source: object, error: Exception, damage: str, signs: tuple[type[Exception], ...] = ()) -> str:
    """That the file is `damage`, only if the error is one by which libraries say so, or one of `signs`.

    Any other may as well be a fault in the library, or in how segkit calls it.
    """
    if _blames_the_file(error) or isinstance(error, signs):
        return f"{source} is {damage} ({error})"
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    library = frame.f_globals.get("__name__", "a library").partition(".")[0]
    return (
        f"{source} could not be read: {library} raised {type(error).__name__} ({error}). "
        "If other programs open it, the fault is not in the file"
    )
