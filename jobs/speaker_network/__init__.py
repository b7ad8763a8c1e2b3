"""Train the network of the tier `speakers`."""
