"""Reports, findings and manuscript tables."""
