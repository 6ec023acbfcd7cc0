"""The schemas of the config and of the methods' manifests, and the reading of their files."""
