"""What a workspace stores on disk, and how that is named, written, checked and found again.

Start with `folder` for the layout, `jobs` for how results are cached, and `shard` for what passes between the layers.
"""
