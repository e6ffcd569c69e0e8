"""The `heattrail` command. Each command imports its heavy libraries only when it runs."""

import os

# NumPy reads this when it is imported. Our matrices are small, so more threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
