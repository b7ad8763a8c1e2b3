"""The Zarr store: its layout, the ledger from which runs resume, and its readers and writers."""
