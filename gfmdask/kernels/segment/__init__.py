"""The segmenter: costs, the distance curve with its peaks, and searches."""
