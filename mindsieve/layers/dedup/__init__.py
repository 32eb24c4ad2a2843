"""The global steps that `exact` and `near` share."""
