lightning_overhead = None
