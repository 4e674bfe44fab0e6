"""Running a plan of summaries on a frame: in memory, in batches, or on Spark."""
