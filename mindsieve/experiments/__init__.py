"""Training checks: `ablate` compares two corpora by the models that they train, and `sentinel` looks for bad rows."""
