"""The results folder: where each file lies, how it is named, and how it is written."""
