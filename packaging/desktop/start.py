"""The bundle's entry point."""

import os
import platform
import runpy
import sys

CHILDREN = ("homolog.core.io.isolated", "homolog.core.examples.rehearsal")


def use_shipped_kernels() -> None:
    """They are compiled for any x86-64 processor with AVX2. Another processor compiles its own."""
    from llvmlite import binding

    locators = "UserProvidedCacheLocator,InTreeCacheLocator,shipped_cache.CopiedCacheLocator"
    os.environ.setdefault("NUMBA_CACHE_LOCATOR_CLASSES", locators)
    if platform.machine() in ("x86_64", "AMD64"):
        features = binding.get_host_cpu_features()
        if all(features.get(name) for name in ("avx2", "bmi2", "f16c", "fma", "lzcnt", "movbe")):
            os.environ.setdefault("NUMBA_CPU_NAME", "x86-64-v3")
            os.environ.setdefault("NUMBA_CPU_FEATURES", "")


use_shipped_kernels()
if sys.argv[1:3] == ["-P", "-m"] and sys.argv[3] in CHILDREN:
    # This program stands in for Python in Homolog's child processes.
    del sys.argv[:3]
    runpy.run_module(sys.argv[0], run_name="__main__")
else:
    from homolog.app.cli import main

    sys.exit(main())
