"""The `homolog` command."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence

from homolog.app.cli.console import say
from homolog.app.cli.startup import tune_process
from homolog.core.base.errors import InputError

# These warn about things that Homolog checks itself, and pydicom's words may name a patient.
READER_MODULES = r"(nibabel|nrrd|openpyxl|pydicom|trimesh)\b"


def main(arguments: Sequence[str] | None = None) -> int:
    tune_process()
    from cyclopts import CycloptsError

    from homolog.app.cli.commands import app
    from homolog.app.cli.flags import flag

    warnings.filterwarnings("ignore", module=READER_MODULES)
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except InputError as error:
        say(f"homolog: {error.worded(flag)}", error=True)
        return 2
    except CycloptsError as error:
        say(f"homolog: {error}", error=True)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Whoever read the output has gone, as `head` does. All files were written before it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        from homolog.app.crash import logged

        say(f"homolog: {logged(error)}", error=True)
        return 1
