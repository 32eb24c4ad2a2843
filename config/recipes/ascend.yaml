# The default recipe, plus neural perplexity on the NPUs of the `ascend` work pool. See docs/perplexity.md.
ppl:
  model: Qwen/Qwen3-0.6B-Base
  pool: ascend
  quantile: 0.95
  overrides:
    # In these, a high perplexity says more about the model than about the text.
    - {domain: [classical, code], quantile: null}
