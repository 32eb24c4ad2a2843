"""The recipe: its schema, a file a section, and the shipped recipes."""
