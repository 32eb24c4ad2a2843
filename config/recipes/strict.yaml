# The thresholds that are common in Chinese pre-training practice, on top of the default rules.
# It trades much good text for a more even corpus: see docs/recipes.md.
language:
  min_score: 0.5
rules:
  min_chars: 200
  max_chars: 50000
  min_units: 50
  min_mean_line: 20
  max_mean_line: 200
  max_special_share: 0.1
  max_repeated_line_share: 0.3
  min_mean_sentence: 8
  max_mean_sentence: 100
  max_punctuation_share: 0.25
  max_urls_per_char: 0.008
  min_common_han_share: 0.6
  max_top_ngram_share: 0.2
  keep_verse: false
near:
  min_chars: 500
ppl:
  quantile: 0.9
  min_gain: null
