"""`mindsieve train quality` learns to tell good text from synthetic negatives and real bad examples.

Start at `train.py`, which has the steps in order.
"""
