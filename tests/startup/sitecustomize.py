"""Every Python process that a test starts runs this first. Most of them are short, and mainly import Prefect.

Imports make many objects and no garbage, so the collector's passes during them, and at exit, are a third of that work.
"""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
