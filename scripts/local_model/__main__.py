"""Entry point of `python3 scripts/local_model`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    if sys.hexversion < 0x030B0000:
        sys.exit("local_model: python3 is older than 3.11. Put a newer one first on PATH.")
    # Python puts this folder on the path; importing it as a package takes its parent.
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from local_model.cli import main

    sys.exit(main(sys.argv[1:]))
