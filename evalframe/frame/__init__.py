"""The prediction frame: its columns, its rules, and the ways to make one."""
