"""The `liveness` command, run from a checkout: python liveness.py NDATASET INPUTFILE OUTPUTFILE."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parent / "src"))
    from fplive.cli.main import main

    sys.exit(main())
