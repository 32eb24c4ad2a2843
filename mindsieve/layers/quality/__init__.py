"""The quality score: the layer, the models that it runs, and their training."""
