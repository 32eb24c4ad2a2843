"""Labels the language of each document, from built-in tables or a fastText model."""
