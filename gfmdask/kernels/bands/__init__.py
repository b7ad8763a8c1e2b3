"""The arithmetic of the features on a mel scale."""
