"""One file for each stage: its inputs, its worker and its output."""
