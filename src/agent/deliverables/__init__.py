"""Results as files: rendering them, and writing them under out/."""
