"""What `mindsieve train` makes: a tokenizer, n-gram models, or a quality classifier.

Each is written to a folder that any recipe can name. The flows that run them are `flows/train_*.py`.
"""
