"""A reader for each input format. `dispatch.py` picks one by file name, and `record.py` says what they return."""
