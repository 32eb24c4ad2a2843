# The Gopher, C4 and FineWeb rules at their published thresholds: see docs/from-datatrove.md.
clean:  # the thresholds were set on text as it is extracted
  mojibake: false
  full_width: false
  markup: false
  white_space: false
  urls: keep
  mask: [email, ip]
boilerplate: {enabled: false}
templates: {enabled: false}
rules:
  gopher_max_repeated_paragraphs: 0.3
  gopher_max_repeated_paragraph_chars: 0.2
  gopher_max_repeated_lines: 0.3
  gopher_max_repeated_line_chars: 0.2
  gopher_max_top_2gram: 0.2
  gopher_max_top_3gram: 0.18
  gopher_max_top_4gram: 0.16
  gopher_max_repeated_5grams: 0.15
  gopher_max_repeated_6grams: 0.14
  gopher_max_repeated_7grams: 0.13
  gopher_max_repeated_8grams: 0.12
  gopher_max_repeated_9grams: 0.11
  gopher_max_repeated_10grams: 0.1
  gopher_min_words: 50
  gopher_max_words: 100000
  gopher_min_word_length: 3
  gopher_max_word_length: 10
  gopher_max_hashes: 0.1
  gopher_max_ellipses: 0.1
  gopher_max_bullet_lines: 0.9
  gopher_max_ellipsis_lines: 0.3
  gopher_min_letter_words: 0.8
  gopher_min_stop_words: 2
  c4_min_line_words: 3
  c4_max_lorem_ipsum: 0
  c4_max_curly_brackets: 0
  c4_min_sentences: 5
  fineweb_min_sentence_lines: 0.12
  fineweb_max_short_lines: 0.67
  fineweb_max_repeated_line_chars: 0.01
  fineweb_max_newlines: 0.3
  overrides:
    - lang: zh  # FineWeb-2's cmn_Hani
      gopher_max_repeated_paragraphs: null
      gopher_max_repeated_paragraph_chars: null
      gopher_max_repeated_lines: 0.287
      gopher_max_repeated_line_chars: null
      gopher_max_top_2gram: 0.256
      gopher_max_top_3gram: 0.201
      gopher_max_top_4gram: 0.171
      gopher_max_repeated_5grams: 0.198
      gopher_max_repeated_6grams: 0.182
      gopher_max_repeated_7grams: 0.167
      gopher_max_repeated_8grams: 0.154
      gopher_max_repeated_9grams: 0.14
      gopher_max_repeated_10grams: 0.127
      gopher_min_word_length: 1
      gopher_max_word_length: 5
      gopher_min_letter_words: 0.735
      c4_min_line_words: null
      c4_max_lorem_ipsum: null
      c4_max_curly_brackets: null
      c4_min_sentences: null
      fineweb_min_sentence_lines: 0.106
      fineweb_max_short_lines: null
      fineweb_max_repeated_line_chars: 0.1
      fineweb_max_newlines: 0.178
  # mindsieve's own rules are off.
  min_chars: null
  max_broken_share: null
  max_rare_han_share: null
  max_gambling_score: null
  max_adult_score: null
  max_json_share: null
  max_url_share: null
  max_log_line_share: null
  max_short_line_share: null
  max_list_line_share: null
  max_repeated_line_share: null
  max_repeated_ngram_share: null
  max_keyword_share: null
  max_special_share: null
  max_digit_share: null
  max_punctuation_share: null
  min_stop_word_share: null
  min_mean_line: null
  max_mean_sentence: null
  max_hanzi_variety: null
  max_listing_score: null
junk: {enabled: false}
near:
  threshold: 0.75
  permutations: 112
  bands: 14
ppl: {enabled: false}
