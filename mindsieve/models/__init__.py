"""Networks on MindSpore, for the CPU and for Ascend NPUs. Import MindSpore only where a model runs."""
