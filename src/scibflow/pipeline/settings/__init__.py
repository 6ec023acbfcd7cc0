"""What the config and the methods' manifests may say."""
