"""The `mix` layer: holds out a validation split, and samples the rest to target shares and a token budget.

Start at `layer`, which calls `validation` and then `resampling`. `split_history` records what published versions have
trained on and held out, and `achieved_shares` reports the outcome.
"""
