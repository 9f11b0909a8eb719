"""`python -m homolog.app.cli`."""

import sys

from homolog.app.cli import main

if __name__ == "__main__":
    sys.exit(main())
