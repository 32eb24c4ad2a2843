"""The `quality` layer scores documents with a classifier, and drops those under a threshold.

Start at `layer.py`. `scorers.py` chooses between a folder from `mindsieve train quality` (`trained.py`) and the user's
own fastText classifier. The code that trains a model is in `training/quality/`.
"""
