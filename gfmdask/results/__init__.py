"""What people do with a store: view, export, query, score, plot and report."""
