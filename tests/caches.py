"""The cache of matches, as a crash or a failing disk leaves it."""

from homolog.core.io.atomic import cache_folder


def without_cached(cohort, count):
    """Damages so many of its matches: by turns cut short, and with one bit flipped."""
    entries = {path: path.read_bytes() for path in cache_folder().glob("*.npz")}
    matches = [path for points in cohort.points[:count] for path in entries if points[:4].tobytes() in entries[path]]
    for number, path in enumerate(matches):
        content = bytearray(path.read_bytes())
        content[-100] ^= 1
        path.write_bytes(content[:200] if number % 2 else content)
