"""Array kernels: numbers in, numbers out. Nothing here knows AnnData, files or jobs."""
