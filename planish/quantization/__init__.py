"""`planish quantize` and `nn-quantize`: weights and activations in 8 or 4 bits."""
