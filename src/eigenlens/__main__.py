"""`python -m eigenlens` is the `eigenlens` command."""

import sys

from eigenlens.cli import main

if __name__ == "__main__":
    sys.exit(main())
