"""Choosing a model or a threshold, and assessing the choice on other rows."""
