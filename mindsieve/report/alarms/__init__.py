"""Says when a run has probably removed too much or too little, and can hold back its version."""
