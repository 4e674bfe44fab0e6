"""Descriptive verbs."""
