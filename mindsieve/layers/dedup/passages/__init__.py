"""Removes long passages that are repeated across documents from all but the first."""
