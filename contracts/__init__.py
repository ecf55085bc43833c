"""What every layer agrees on: errors, array types, limits, progress reports and registries."""
