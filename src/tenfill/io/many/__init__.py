"""Many files as one cube along time, written back file by file."""
