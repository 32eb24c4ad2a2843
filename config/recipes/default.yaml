# Chinese and English, lenient: every setting at its default.
