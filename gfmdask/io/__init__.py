"""In and out: audio, corpora, label files and the store."""
