"""Networks on MindSpore, for the CPU and for Ascend cards. Import MindSpore only where a model runs."""
