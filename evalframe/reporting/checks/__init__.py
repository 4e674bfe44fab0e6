"""The checks behind `diagnose`. Each takes one candidate's `Run` and yields `Finding`s."""
