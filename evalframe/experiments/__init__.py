"""Fitting scikit-learn estimators to get a prediction frame."""
