"""The bundle's entry point."""

import runpy
import sys

if sys.argv[1:4] == ["-P", "-m", "homolog.core.io.isolated"]:
    # Fragile readers run in a child process, for which this program stands in for Python.
    del sys.argv[:3]
    runpy.run_module(sys.argv[0], run_name="__main__")
else:
    from homolog.app.cli import main

    sys.exit(main())
