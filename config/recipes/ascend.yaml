# The default recipe, plus neural perplexity on the NPUs of the `ascend` work pool. See docs/perplexity.md.
ppl:
  # The smallest base model of a family that was trained on much Chinese and English. It has the Apache 2.0 licence,
  # and it normalises queries and keys, which keeps attention within the range of float16.
  model: Qwen/Qwen3-0.6B-Base
  pool: ascend
  quantile: 0.95
  overrides:
    # In these, a high perplexity says more about the model than about the text.
    - {domain: [classical, code], quantile: null}
