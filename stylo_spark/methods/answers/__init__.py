"""The product's answers. Each is the model's likelihood ratio with a prior."""
