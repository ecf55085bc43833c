"""Networks, inverse models, inference, off-policy parts and abstractions."""
