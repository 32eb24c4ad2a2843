"""The schema of a recipe, with a file for each section, and the shipped recipes in `recipes/`.

Start at `recipe.py`. `section.py` has what the sections share, and `loading.py` reads YAML and `--set`.
"""
