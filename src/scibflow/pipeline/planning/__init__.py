"""The run table, and the jobs that it is cut into. No expression matrix is loaded here."""
