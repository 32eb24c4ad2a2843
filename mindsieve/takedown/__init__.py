"""Takedowns: named documents and their copies leave the dataset, and stay out of every later version."""
