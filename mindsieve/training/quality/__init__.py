"""`mindsieve train quality` learns to tell good text from synthetic negatives, rule rejects and bad labels.

Start at `train.py`, which has the steps in order.
"""
