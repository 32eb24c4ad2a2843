"""Text as Arrow buffers, and the kernels that every layer shares."""
