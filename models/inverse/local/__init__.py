"""The local inverse model p(a | context, effect), which serves every layout of a grid at once."""
