"""The second part of a run: compute what the plan lacks, and show it as it is finished."""
