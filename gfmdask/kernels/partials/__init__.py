"""Link the peaks of successive frames into partials."""
