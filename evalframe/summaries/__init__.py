"""The summaries that metrics are formulas over. Each is computed in one place."""
