"""Entry point. It cleans the environment before NumPy loads, here and in every child process."""

import os
import sys

# The first two can pin OpenBLAS to a slower kernel. Without the last, a script's warm-up run
# compiles the bytecode of everything that it imports, for us and for the peer alike.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")

if __name__ == "__main__":
    for variable in HANDICAPS:
        os.environ.pop(variable, None)

    from benchmarks.cli import main

    main(sys.argv[1:])
