# The peer: Data-Juicer has no published recipe for Chinese and English together, so these light thresholds are ours.
project_name: benchmark
use_cache: false
process:
  - clean_email_mapper: {}
  - clean_links_mapper: {}
  - fix_unicode_mapper: {}
  - whitespace_normalization_mapper: {}
  - text_length_filter: {min_len: 200}
  - average_line_length_filter: {min_len: 10}
  - special_characters_filter: {max_ratio: 0.4}
  - character_repetition_filter: {rep_len: 10, max_ratio: 0.3}
  - language_id_score_filter: {lang: [en, zh], min_score: 0.5}
  - document_deduplicator: {lowercase: true}
  - document_minhash_deduplicator: {tokenization: character, window_size: 5, num_permutations: 128, jaccard_threshold: 0.8}
