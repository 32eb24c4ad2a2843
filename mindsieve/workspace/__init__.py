"""What is stored on disk, and how it is named, written and found again."""
