"""Paraphrases: documents are embedded in chunks, and compared through a faiss index."""
