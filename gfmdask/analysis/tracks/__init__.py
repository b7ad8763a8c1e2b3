"""The tracks: what a phonetician measures, every 10 ms."""
