"""`make bench`, or `make bench ONLY=name`. Each runs in its own process and throwaway database."""

import subprocess
import sys
from pathlib import Path

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"No benchmark is named {name}. Choose from: {', '.join(NAMES)}.")
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=True)
