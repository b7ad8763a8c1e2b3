"""What a run computes. Each stage is declared once, and all else follows from that."""
