"""The one backward recursion, in `general`, and a fast kernel for each case that is run at scale.

| Case | Kernel | Serves |
| --- | --- | --- |
| `SUM_PRODUCT` | `sum_product` | Posteriors at long horizons |
| `OR_AND` | `breadth_first` | The shortest-path planner, and the explorers |
| `MAX_SUM` | `max_sum` | The goal policy, and the policies of inferred skills |
| `SUM_PRODUCT` under each skill's policy | `skill_posterior` | p(z \\| s₀, g) |
"""
