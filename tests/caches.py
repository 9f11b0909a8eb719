"""The cache of matches, as a crash or a failing disk leaves it."""

from homolog.core.io.atomic import cache_folder


def without_cached(count):
    """Damages so many matches: by turns cut short, and with one bit flipped."""
    matches = [path for path in sorted(cache_folder().glob("*.npz")) if b"offsets" in path.read_bytes()]
    for number, path in enumerate(matches[:count]):
        content = bytearray(path.read_bytes())
        content[-100] ^= 1
        path.write_bytes(content[:200] if number % 2 else content)
