"""What Qt needs of a Linux system, checked before Qt can abort over it.

The set-up script runs this file on its own, so it imports nothing of Homolog's.
"""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path

# Each library that Qt loads, with its package on Debian and Ubuntu.
LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon.so.0": "libxkbcommon0",
}
X_LIBRARIES = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    **{
        f"libxcb-{name}.so.{number}": f"libxcb-{name}{number}"
        for name, number in {
            "cursor": 0, "glx": 0, "icccm": 4, "image": 0, "keysyms": 1, "randr": 0, "render-util": 0,
            "render": 0, "shape": 0, "shm": 0, "sync": 1, "util": 1, "xfixes": 0, "xkb": 1,
        }.items()
    },
}  # fmt: skip


def missing_libraries(*, for_window: bool = True) -> dict[str, str]:
    if sys.platform != "linux":
        return {}
    needed = LIBRARIES | X_LIBRARIES if for_window else LIBRARIES
    missing = {}
    for library, package in needed.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing[library] = package
    return missing


def display_answers() -> bool:
    """Whether Qt will find a screen. With a Wayland socket, or a platform that the user named, it is left to Qt."""
    if sys.platform != "linux" or os.environ.get("QT_QPA_PLATFORM", "xcb") != "xcb":
        return True
    wayland = os.environ.get("WAYLAND_DISPLAY")
    if wayland and Path(os.environ.get("XDG_RUNTIME_DIR", ""), wayland).exists():
        return True
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return not failed


if __name__ == "__main__":
    print(*missing_libraries().values())
